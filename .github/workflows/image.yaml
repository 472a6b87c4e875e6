name: Image

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  image:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4

      - name: Build both images
        run: |
          docker build --tag opserve .
          docker build --tag opserve:nvidia --target nvidia .
          docker images opserve

      - name: Serve with a read-only root, no capabilities and one core
        run: |
          docker run --detach --name server --read-only --cap-drop ALL --cpus 1 \
            --security-opt no-new-privileges --publish 127.0.0.1:50051:50051 opserve
          scripts/smoke-test 127.0.0.1:50051 docker exec server opserve
          docker exec server opserve info | grep ' 1 compute unit'
          timeout 60 bash -c 'until docker ps --filter health=healthy | grep server; do sleep 1; done'

      - name: Call it from outside, in Python
        run: |
          python3 -m venv "$RUNNER_TEMP/venv"
          "$RUNNER_TEMP/venv/bin/pip" install ./client/python
          "$RUNNER_TEMP/venv/bin/python" -c '
          import opserve
          y = opserve.Client("127.0.0.1:50051").pad([1, 2, 3], before=2, after=0, mode="reflect")
          assert y.tolist() == [3, 2, 1, 2, 3], y'

      - name: Stop cleanly on SIGTERM
        run: |
          docker stop server
          test "$(docker inspect --format '{{.State.ExitCode}}' server)" = 0

      - name: Refuse to start the NVIDIA image without a GPU
        run: (timeout 60 docker run --rm opserve:nvidia 2>&1 || true) | grep 'no usable OpenCL device'

      - name: Show the server's log
        if: failure()
        run: docker logs server

  tests:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
      - run: docker build --tag opserve:test --target test .
      - run: docker run --rm --shm-size 1g opserve:test
