// The benchmark's workflows, for Restate. Prints its port once it listens.
import http from "node:http";
import http2 from "node:http2";
import { json } from "node:stream/consumers";
import * as restate from "@restatedev/restate-sdk";

const STEPS = ["step_1", "step_2", "step_3"];

// node:http with kept connections, which costs less than fetch.
const agent = new http.Agent({ keepAlive: true });

function get(url, key) {
  return new Promise((resolve, reject) => {
    const headers = { "idempotency-key": key };
    http.get(url, { agent, headers }, (response) => resolve(json(response))).on("error", reject);
  });
}

function post(url, body, key) {
  const headers = { "content-type": "application/json", "idempotency-key": key };
  return new Promise((resolve, reject) => {
    const request = http.request(url, { method: "POST", agent, headers }, (response) => {
      response.resume().on("end", () => resolve(response.statusCode));
    });
    request.on("error", reject).end(JSON.stringify(body));
  });
}

function chainOf(name, step) {
  const run = async (context, input) => {
    for (const id of STEPS) {
      await context.run(id, () => step(input, `${context.key}/${id}`));
    }
    return { status: "completed" };
  };
  return restate.workflow({ name, handlers: { run } });
}

async function relay(context, { source, mirror, counter }) {
  const step = (id, call) => context.run(id, () => call(`${context.key}/${id}`));
  const list = await step("fetch", (key) => get(source, key));
  await step("forward", (key) => post(mirror, list, key));
  const open = list.filter((item) => item.status === "open").length;
  await step("count", (key) => post(counter, { open }, key));
  return { status: "completed" };
}

const services = [
  chainOf("NoOps", () => null),
  chainOf("Calls", ({ url, body }, key) => post(url, body, key)),
  restate.workflow({ name: "Relay", handlers: { run: relay } }),
];
const server = http2.createServer(restate.createEndpointHandler({ services }));
server.listen(0, "127.0.0.1", () => console.log(server.address().port));
