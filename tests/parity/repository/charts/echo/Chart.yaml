apiVersion: v2
name: echo
description: Prints all that Helm was given, so that any difference in the arguments shows in the objects.
version: 1.0.0
