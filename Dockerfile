# docker build -t opserve .                          the server on PoCL, for any CPU
# docker build -t opserve:nvidia --target=nvidia .   the server for NVIDIA GPUs
# docker build -t opserve:test --target=test .       running this one runs every test
#
# The work is in scripts/image, so that scripts/prove-image can check it without Docker.

FROM debian:12-slim AS base
COPY scripts/common.sh scripts/image scripts/install-packages scripts/packages.txt /src/scripts/

FROM base AS tools
RUN /src/scripts/image tools

FROM tools AS build
COPY . /src
RUN /src/scripts/image build

FROM build AS test
RUN /src/scripts/install-packages test
CMD ["/src/scripts/test"]

FROM base AS runtime
RUN /src/scripts/image runtime
# The only folder that is written. It keeps compiled programs, which makes a restart quick.
ENV XDG_CACHE_HOME=/var/cache CUDA_CACHE_PATH=/var/cache/opserve/nvidia
VOLUME /var/cache/opserve
EXPOSE 50051 8000 9464
HEALTHCHECK --interval=10s --start-period=120s CMD ["opserve", "health", "--timeout=5"]

FROM runtime AS nvidia
RUN /src/scripts/image nvidia
COPY --from=build /staged /usr/local
ENV NVIDIA_VISIBLE_DEVICES=all NVIDIA_DRIVER_CAPABILITIES=compute,utility
# Where hosts without NVIDIA's container toolkit, such as GKE's, mount the driver.
ENV LD_LIBRARY_PATH=/usr/local/nvidia/lib64
USER 10001:10001
ENTRYPOINT ["opserved", "--listen=[::]:50051", "--metrics=[::]:9464", "--device=gpu"]

FROM runtime AS pocl
RUN /src/scripts/image pocl
COPY --from=build /staged /usr/local
USER 10001:10001
ENTRYPOINT ["opserved", "--listen=[::]:50051", "--metrics=[::]:9464"]
