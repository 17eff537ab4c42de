local objects = import 'objects.libsonnet';

function(name, copies) [
  objects.configMap(name + number, { app: std.extVar('app'), sum: std.toString(std.extVar('sum')) })
  for number in std.range(1, copies)
]
