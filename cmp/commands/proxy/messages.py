"""The few fields of the repo server's API that the proxy reads. Protobuf carries all others along as they are.

The numbers are those of reposerver/repository/repository.proto in Argo CD, which has only ever added to them.
"""

from typing import Any

from google.protobuf import descriptor_pool, message_factory
from google.protobuf.descriptor_pb2 import FieldDescriptorProto as Field
from google.protobuf.descriptor_pb2 import FileDescriptorProto

GENERATE_MANIFEST = "/repository.RepoServerService/GenerateManifest"
GET_GIT_FILES = "/repository.RepoServerService/GetGitFiles"

# These classes are made at run time, so they have no static type.
Message = Any

# Each field is written as in a .proto file, less its semicolon. A map is a list of entries on the wire.
_MESSAGES = {
    "Repository": ["string repo = 1"],
    "Helm": ["repeated string valueFiles = 1", "string releaseName = 3"],
    "Plugin": ["string name = 1"],
    "ApplicationSource": [
        "string repoURL = 1",
        "string path = 2",
        "Helm helm = 7",
        "Plugin plugin = 11",
        "string chart = 12",
        "string name = 14",
    ],
    "RefTarget": ["Repository repo = 1", "string targetRevision = 2", "string chart = 3"],
    "RefSourcesEntry": ["string key = 1", "RefTarget value = 2"],
    "ManifestRequest": [
        "Repository repo = 1",
        "string appLabelKey = 4",
        "string appName = 5",
        "string namespace = 8",
        "ApplicationSource applicationSource = 10",
        "repeated string apiVersions = 15",
        "string trackingMethod = 19",
        "bool hasMultipleSources = 22",
        "repeated RefSourcesEntry refSources = 23",
        "string installationID = 27",
    ],
    "ManifestResponse": ["repeated bytes manifests = 1", "string revision = 4", "string sourceType = 6"],
    "GitFilesRequest": [
        "Repository repo = 1",
        "bool submoduleEnabled = 2",
        "string revision = 3",
        "string path = 4",
        "bool NewGitFileGlobbingEnabled = 5",
    ],
    "FilesEntry": ["string key = 1", "bytes value = 2"],
    "GitFilesResponse": ["repeated FilesEntry map = 1"],
}
_SCALARS = {"string": Field.TYPE_STRING, "bytes": Field.TYPE_BYTES, "bool": Field.TYPE_BOOL}


def _field(declaration: str) -> Field:
    *repeated, kind, name, _, number = declaration.split()
    label = Field.LABEL_REPEATED if repeated else Field.LABEL_OPTIONAL
    if kind in _SCALARS:
        return Field(name=name, number=int(number), label=label, type=_SCALARS[kind])
    return Field(name=name, number=int(number), label=label, type=Field.TYPE_MESSAGE, type_name=f".{kind}")


def _classes() -> dict[str, Message]:
    file = FileDescriptorProto(name="repository.proto")
    for name, fields in _MESSAGES.items():
        file.message_type.add(name=name, field=map(_field, fields))
    return message_factory.GetMessages([file], descriptor_pool.DescriptorPool())


_CLASSES = _classes()
ManifestRequest = _CLASSES["ManifestRequest"]
ManifestResponse = _CLASSES["ManifestResponse"]
GitFilesRequest = _CLASSES["GitFilesRequest"]
GitFilesResponse = _CLASSES["GitFilesResponse"]
