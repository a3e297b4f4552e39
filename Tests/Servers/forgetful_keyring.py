"""A Secret Service that saves its file when an item is made or deleted, and not for SetSecret, as oo7-daemon 0.6 does.

usage: forgetful_keyring.py FILE. While FILE.die exists, it ends when it is asked to delete an item.
"""
import json, os, sys, time, uuid
import dbus, dbus.service
from dbus.mainloop.glib import DBusGMainLoop
from gi.repository import GLib

FILE, ROOT, PREFIX = sys.argv[1], "/org/freedesktop/secrets", "org.freedesktop.Secret."
COLLECTION = f"{ROOT}/collection/login"
items = json.load(open(FILE)) if os.path.exists(FILE) else {}


def save():
    with open(FILE, "w") as file:
        json.dump(items, file)


def method(interface, takes, gives):
    return dbus.service.method(PREFIX + interface, takes, gives, byte_arrays=True, path_keyword="path")


def item(path):
    if path not in items:
        raise dbus.DBusException("no such item", name=PREFIX + "Error.NoSuchObject")
    return items[path]


class Service(dbus.service.FallbackObject):
    @method("Service", "sv", "vo")
    def OpenSession(self, algorithm, _, path):
        if algorithm != "plain":
            raise dbus.DBusException("plain only", name="org.freedesktop.DBus.Error.NotSupported")
        return "", f"{ROOT}/session/1"

    @method("Service", "s", "o")
    def ReadAlias(self, _, path):
        return COLLECTION

    @method("Collection", "a{ss}", "ao")
    def SearchItems(self, wanted, path):
        return [name for name, held in items.items() if wanted.items() <= held["attributes"].items()]

    @method("Collection", "a{sv}(oayays)b", "oo")
    def CreateItem(self, properties, secret, _, path):
        name = f"{COLLECTION}/{uuid.uuid4().hex}"
        attributes = properties[PREFIX + "Item.Attributes"]
        items[name] = {"attributes": attributes, "value": secret[2].hex(), "time": int(time.time())}
        save()
        self.ItemCreated(name)
        return name, "/"

    @method("Item", "o", "(oayays)")
    def GetSecret(self, session, path):
        return session, b"", bytes.fromhex(item(path)["value"]), "text/plain"

    @method("Item", "(oayays)", "")
    def SetSecret(self, secret, path):
        item(path)["value"] = secret[2].hex()

    @method("Item", "", "o")
    def Delete(self, path):
        if os.path.exists(FILE + ".die"):
            os._exit(1)
        item(path)
        del items[path]
        save()
        self.ItemDeleted(path)
        return "/"

    @dbus.service.method(dbus.PROPERTIES_IFACE, "s", "a{sv}", path_keyword="path")
    def GetAll(self, _, path):
        if path == ROOT:
            return {"Collections": dbus.Array([COLLECTION], "o")}
        if path == COLLECTION:
            return {"Locked": False, "Label": "Login"}
        attributes = dbus.Dictionary(item(path)["attributes"], "ss")
        return {"Attributes": attributes, "Modified": dbus.UInt64(item(path)["time"])}

    @dbus.service.method(dbus.PROPERTIES_IFACE, "ss", "v", path_keyword="path")
    def Get(self, interface, name, path):
        return self.GetAll(interface, path)[name]

    @dbus.service.signal(PREFIX + "Collection", "o")
    def ItemCreated(self, _):
        pass

    @dbus.service.signal(PREFIX + "Collection", "o")
    def ItemDeleted(self, _):
        pass


bus = dbus.SessionBus(mainloop=DBusGMainLoop())
service = Service(bus, ROOT)
name = dbus.service.BusName("org.freedesktop.secrets", bus)
GLib.MainLoop().run()
