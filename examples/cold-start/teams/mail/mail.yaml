apiVersion: queues.example.com/v1
kind: Queue
metadata: {name: outbox}
spec: {partitions: 3}
