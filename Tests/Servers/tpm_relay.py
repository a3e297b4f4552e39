"""Passes commands on to a software TPM, but answers the first TPM2_Loads as if the key were another TPM's.

usage: tpm_relay.py OWN_SOCKET TPM_SOCKET FAILURES
"""
import os
import socket
import struct
import sys

LOAD, INTEGRITY = 0x157, 0x1DF
own, tpm, failures = sys.argv[1], sys.argv[2], int(sys.argv[3])


def message(connection):
    header = connection.recv(10, socket.MSG_WAITALL)
    size = int.from_bytes(header[2:6], "big")
    return header + (connection.recv(size - 10, socket.MSG_WAITALL) if size > 10 else b"")


os.symlink(f"{tpm}.ctrl", f"{own}.ctrl")
with socket.socket(socket.AF_UNIX) as listener:
    listener.bind(own)
    listener.listen()
    print("ready", flush=True)
    while True:
        with listener.accept()[0] as client:
            command = message(client)
            if failures and int.from_bytes(command[6:10], "big") == LOAD:
                failures -= 1
                print("failed", flush=True)
                client.sendall(struct.pack(">HII", 0x8001, 10, INTEGRITY))
            elif command:
                with socket.socket(socket.AF_UNIX) as server:
                    server.connect(tpm)
                    server.sendall(command)
                    client.sendall(message(server))
