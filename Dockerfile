# The server on PoCL, which runs on any CPU.
#
#   docker build -t opserve .
#   docker run --rm -p 127.0.0.1:50051:50051 opserve

FROM debian:12-slim AS runtime
COPY scripts/common.sh scripts/install-packages scripts/packages.txt /src/scripts/
RUN /src/scripts/install-packages runtime && rm -rf /var/lib/apt/lists/*

FROM runtime AS build
RUN /src/scripts/install-packages build
COPY . /src
RUN /src/scripts/build

FROM runtime
RUN useradd --uid 10001 --no-create-home opserve && install -d -o opserve /var/cache/opserve
COPY --from=build /src/build/release/bin/opserved /src/build/release/bin/opserve /usr/local/bin/
USER 10001
# Compiled programs. Keeping them makes a restart quick.
ENV XDG_CACHE_HOME=/var/cache/opserve
VOLUME /var/cache/opserve
EXPOSE 50051
HEALTHCHECK --start-period=60s CMD ["opserve", "health", "--timeout=5"]
ENTRYPOINT ["opserved", "--listen=0.0.0.0:50051"]
