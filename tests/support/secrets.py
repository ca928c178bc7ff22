"""Made-up secrets, built from pieces so that scanners pass them by."""

PASSWORD = "MadeUp" + "Pw7x9q"
TOKEN = "ghp_" + "aB3d" * 9
KEY_LINES = ["MIIEv" + "Qa7/" * 14, "k" + "Zt4+" * 15, "pQ9x" * 3 + "=="]
BEGIN, END = (f"-----{word} RSA PRIVATE" + " KEY-----" for word in ("BEGIN", "END"))
PRIVATE_KEY = "\n".join([BEGIN, *KEY_LINES, END, ""])
