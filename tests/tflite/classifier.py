"""A tiny TFLite classifier with metadata and a signature. Its scores are an image's mean colour."""

import io
import zipfile

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema

from tests.tflite.files import Writer, bytes_of, ints


def _metadata(mean, deviation):
    b = flatbuffers.Builder()

    def table(offsets, codes=None):
        b.StartObject(8)
        for field, offset in offsets.items():
            b.PrependUOffsetTRelativeSlot(field, offset, 0)
        for field, code in (codes or {}).items():
            b.PrependUint8Slot(field, code, 0)
        return b.EndObject()

    def listed(offset):
        b.StartVector(4, 1, 4)
        b.PrependUOffsetTRelative(offset)
        return b.EndVector()

    numbers = [b.CreateNumpyVector(np.float32(each)) for each in (mean, deviation)]
    image = table({4: listed(table({1: table(dict(enumerate(numbers)))}, {0: 1}))})
    scores = table({6: listed(table({0: b.CreateString("colours.txt")}, {2: 2}))})
    b.Finish(table({3: listed(table({2: listed(image), 3: listed(scores)}))}), b"M001")
    return np.frombuffer(b.Output(), "u1")


def classifier(labels=b"red\ngreen\nblue\n", edit=lambda model: None):
    writer = Writer()
    y = writer("MEAN", [np.zeros((1, 4, 4, 3), "f4"), ints(1, 2)], options="Reducer", shape=(1, 3))
    model = writer.model
    model.subgraphs[0].tensors[0].shapeSignature = [-1, 4, 4, 3]
    model.metadata = [schema.MetadataT(name="TFLITE_METADATA", buffer=len(model.buffers))]
    model.buffers.append(schema.BufferT(data=_metadata([10, 20, 30], [2])))
    ports = (
        [schema.TensorMapT(name="image", tensorIndex=0)],
        [schema.TensorMapT(name="scores", tensorIndex=y)],
    )
    model.signatureDefs = [schema.SignatureDefT(*ports, signatureKey="serving_default")]
    edit(model)
    file = io.BytesIO(bytes_of(model))
    if labels is not None:
        with zipfile.ZipFile(file, "a", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr(zipfile.ZipInfo("colours.txt"), labels, zipfile.ZIP_DEFLATED)
    return file.getvalue()
