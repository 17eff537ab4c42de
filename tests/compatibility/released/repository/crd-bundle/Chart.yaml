# Written by `cmp bundle`. Change the sources and build it again; do not edit.
apiVersion: v2
name: toy-crds
description: The CRDs that are applied before everything else
type: application
version: 1.4.0
