"""Shorthands for plain HTTP calls."""

import contextlib
import http.client
import json
import socket

HTTP = "--http=127.0.0.1:0"
RESHAPE = "/v2/models/reshape/infer"


def reshape(data=(1, 2), datatype="FP32", shape=None, **members):
    """A request that gives its input back."""
    x = {"name": "x", "datatype": datatype, "shape": shape or [len(data)], "data": list(data)}
    return {"inputs": [x], "parameters": {"shape": "-1"}} | members


def connect(server, tls=None):
    if tls:
        return http.client.HTTPSConnection(server.http_address, timeout=60, context=tls)
    return http.client.HTTPConnection(server.http_address, timeout=60)


def answer(connection):
    response = connection.getresponse()
    return response.status, json.loads(response.read())


def call(server, path, body=None, headers=None, tls=None):
    """The status and the JSON. With a body it is a POST."""
    text = json.dumps(body) if isinstance(body, dict) else body
    with contextlib.closing(connect(server, tls)) as connection:
        connection.request("GET" if body is None else "POST", path, text, headers or {})
        return answer(connection)


def send(server, data):
    """A socket on which these bytes have gone out."""
    host, port = server.http_address.rsplit(":", 1)
    connection = socket.create_connection((host, int(port)), timeout=60)
    connection.sendall(data)
    return connection


def post(length, more=""):
    return f"POST {RESHAPE} HTTP/1.1\r\nContent-Length: {length}\r\n{more}\r\n".encode()


def rest_of(connection):
    """All that comes until the server closes it."""
    with connection, connection.makefile("rb") as incoming:
        return incoming.read()
