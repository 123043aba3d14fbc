# Two nodes on one PostgreSQL database. Untested: this has never been run.
# docs/guides/installing.md has the steps.
name: throughline

x-node: &node
  build:
    context: ../..
    dockerfile: packaging/docker/Dockerfile
  environment:
    THROUGHLINE_DB: postgres://throughline:${POSTGRES_PASSWORD:?set it in .env, in letters and digits}@db/throughline
    THROUGHLINE_MASTER_KEY: ${THROUGHLINE_MASTER_KEY:?set it in .env, to the base64 of 32 random bytes}
    THROUGHLINE_API_KEY: ${THROUGHLINE_API_KEY:?set it in .env, to the admin key that you choose}
    THROUGHLINE_PUBLIC_URL: ${THROUGHLINE_PUBLIC_URL:-http://127.0.0.1:7420}
  depends_on:
    db:
      condition: service_healthy
  restart: unless-stopped
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  one:
    <<: *node
    ports: ["127.0.0.1:7420:7420"]
  two:
    <<: *node
    ports: ["127.0.0.1:7422:7420"]
  db:
    image: postgres:17
    environment:
      POSTGRES_USER: throughline
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env, in letters and digits}
    volumes: ["data:/var/lib/postgresql/data"]
    healthcheck:
      # Over TCP, which the server that only sets up the database does not listen on.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=throughline]
      interval: 2s
      retries: 30
    restart: unless-stopped

volumes:
  data:
