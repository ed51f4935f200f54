"""Signs webhooks as their senders do. This does not use the library that verifies them."""

import base64
import hmac
import time

SECRET = "whsec_" + base64.b64encode(b"a secret for the loopback tests").decode()


def standard(body, id="msg_1", secret=SECRET, age=0):
    at = str(int(time.time() - age))
    encoded = secret.removeprefix("whsec_")
    key = secret.encode() if encoded == secret else base64.b64decode(encoded)
    digest = hmac.digest(key, f"{id}.{at}.".encode() + body, "sha256")
    signature = f"v1,{base64.b64encode(digest).decode()}"
    return {"Webhook-Id": id, "Webhook-Timestamp": at, "Webhook-Signature": signature}


def github(body, event="pull_request", delivery="1", secret=SECRET):
    signature = "sha256=" + hmac.new(secret.encode(), body, "sha256").hexdigest()
    return {
        "X-Hub-Signature-256": signature,
        "X-GitHub-Event": event,
        "X-GitHub-Delivery": delivery,
    }
