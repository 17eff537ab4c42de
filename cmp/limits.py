"""What input may cost. Each limit is far above real use, and input past it is refused before it is expanded."""

MIB = 1024 * 1024

# Argo CD takes a plugin's whole output as one gRPC message of at most 100 MiB.
MAX_INPUT_BYTES = 128 * MIB

# etcd stores 1.5 MiB for an object, and the largest CRDs in use are about 2 MiB as indented YAML.
MAX_OBJECT_BYTES = 32 * MIB

MAX_OBJECTS = 100_000

# The deepest CRD schemas in use nest about 40 levels.
MAX_DEPTH = 200

# Values in one parsed document, with aliases expanded. The largest CRDs in use have about 40,000.
MAX_NODES = 2_000_000

MAX_POLICY_BYTES = 1 * MIB
