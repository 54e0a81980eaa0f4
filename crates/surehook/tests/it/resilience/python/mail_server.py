"""An SMTP server on a loopback port, which prints each email as a line of JSON.

Given `smtps` or `starttls` and a file with a certificate and its key, it demands TLS and a login.
"""

import asyncio
import email
import email.policy
import json
import ssl
import sys

from aiosmtpd.smtp import SMTP, AuthResult


class Printer:
    async def handle_RCPT(self, server, session, envelope, address, options):
        if address.startswith("nobody@"):
            return "550 No such user"
        if address.startswith("hang"):
            print("hanging on", address, flush=True)
            await asyncio.Event().wait()
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        message = email.message_from_bytes(envelope.content, policy=email.policy.SMTP)
        found = {
            "greeting": session.host_name,
            "id": message["message-id"],
            "from": envelope.mail_from,
            "to": envelope.rcpt_tos,
            "subject": message["subject"],
            "type": message.get_content_type(),
            "body": message.get_content(),
        }
        print(json.dumps(found), flush=True)
        return "250 OK"


def check_login(server, session, envelope, mechanism, given):
    return AuthResult(success=given == (b"hooks@example.com", b"p@ss/word"), handled=False)


async def serve(port, mode=None, pem=None):
    tls, demands = None, {}
    if mode:
        tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        tls.load_cert_chain(pem)
        demands = {"authenticator": check_login, "auth_required": True, "auth_require_tls": False}
    if mode == "starttls":
        demands |= {"tls_context": tls, "require_starttls": True}
    server = await asyncio.get_running_loop().create_server(
        lambda: SMTP(Printer(), hostname="localhost", **demands),
        "127.0.0.1",
        int(port),
        ssl=tls if mode == "smtps" else None,
    )
    await server.serve_forever()


asyncio.run(serve(*sys.argv[1:]))
