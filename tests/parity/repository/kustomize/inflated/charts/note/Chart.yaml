apiVersion: v2
name: note
version: 1.0.0
