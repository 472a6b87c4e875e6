# Only the native API is ours to shape. The other protos are standards, and keep their own names.
version: v2
modules:
  - path: proto
    includes:
      - proto/opserve
lint:
  use:
    - STANDARD
breaking:
  use:
    - FILE
