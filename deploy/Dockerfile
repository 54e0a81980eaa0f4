# From the repository's root: docker build -f deploy/Dockerfile -t surehook .

FROM rust:1.95-bookworm AS build
WORKDIR /src
COPY . .
RUN cargo build --profile dist --locked -p surehook --features vendored-openssl && mkdir -m 700 /data

# This base has the C library and the certificate authorities, and no shell.
FROM gcr.io/distroless/cc-debian12:nonroot
COPY --from=build /src/target/dist/surehook /usr/local/bin/surehook
COPY --from=build --chown=65532:65532 /data /data
USER 65532:65532
# The default database is under the working folder, so subcommands find its admin token too.
WORKDIR /data
VOLUME /data
ENV SUREHOOK_LISTEN=0.0.0.0:8071
EXPOSE 8071
ENTRYPOINT ["/usr/local/bin/surehook"]
CMD ["serve"]
