level: b
b: true
