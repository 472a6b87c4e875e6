version: v2
modules:
  - path: .
    includes: [opserve] # The other protos follow their own projects' rules.
lint:
  use: [STANDARD]
breaking:
  use: [FILE]
