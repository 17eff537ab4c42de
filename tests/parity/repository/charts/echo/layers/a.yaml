level: a
a: true
