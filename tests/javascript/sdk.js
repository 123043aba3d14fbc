// The JavaScript SDK of CloudEvents, for tests/python/test_moving.py. It reads a job as JSON from
// standard input, and prints the result.

const { readFileSync } = require("node:fs");
const { CloudEvent, HTTP } = require("cloudevents");

const jobs = {
  read({ headers, body }) {
    const event = HTTP.toEvent({ headers, body });
    return { isValid: event.validate(), event };
  },

  async emit({ url, headers, mode, attributes, data }) {
    const event = new CloudEvent({ ...attributes, data });
    // The SDK's own transport fails on a binary event without data.
    const message = mode === "BINARY" ? HTTP.binary(event) : HTTP.structured(event);
    const request = { method: "POST", headers: { ...message.headers, ...headers }, body: message.body };
    return { id: event.id, reply: await (await fetch(url, request)).json() };
  },
};

Promise.resolve(jobs[process.argv[2]](JSON.parse(readFileSync(0, "utf8")))).then((result) =>
  console.log(JSON.stringify(result)),
);
