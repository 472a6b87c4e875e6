"""Usage: caller.py ADDRESS retry|never

Calls with stored weights from a few threads, until standard input closes or five minutes pass.
Then prints how many calls it made, and any failures.
"""

import itertools
import select
import sys
import threading

import numpy as np
import opserve

stop = threading.Event()
failures = []
calls = []


def call(client, weights):
    for i in itertools.count():
        if stop.wait(0.015):
            return calls.append(i)
        try:
            if client.pointwise_conv(np.float32([[i]]), weights) != 3 * i:
                failures.append("a wrong result")
        except opserve.Error as error:
            failures.append(repr(error))


with opserve.Client(sys.argv[1], retry=sys.argv[2] == "retry") as client:
    weights = client.store(np.float32([[3]]))
    threads = [threading.Thread(target=call, args=(client, weights)) for _ in range(3)]
    for thread in threads:
        thread.start()
    print("calling", flush=True)
    select.select([sys.stdin], [], [], 300)
    stop.set()
    for thread in threads:
        thread.join()
print(sum(calls), "calls,", *failures[:3] or ["no failures"])
