# Untested: this has never been built.
# From the repository's root: docker build -f packaging/docker/Dockerfile -t throughline .

FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo build --release --locked

FROM debian:bookworm-slim
# curl is for the health check.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates curl \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 7420 --user-group --home-dir /data --no-create-home throughline \
    && install -d -o throughline -g throughline -m 700 /data
COPY --from=build /source/target/release/throughline /usr/local/bin/
USER 7420:7420
WORKDIR /data
VOLUME /data
ENV THROUGHLINE_LISTEN=0.0.0.0:7420 THROUGHLINE_DB=/data/throughline.db
EXPOSE 7420
HEALTHCHECK --interval=10s --timeout=3s CMD ["curl", "--fail", "--silent", "http://127.0.0.1:7420/readyz"]
ENTRYPOINT ["throughline"]
CMD ["serve"]
