"""A stand-in for Kubeflow Pipelines' API server. It runs nothing.

It takes a body only if it fits the types generated from the server's API spec, and a pipeline only
if it parses as the protocol buffers that the server reads.
"""

import json
import re
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit
from uuid import uuid4

import kfp_server_api
from google.protobuf import json_format
from kfp.pipeline_spec import pipeline_spec_pb2

TOKEN = "a-token-for-the-tests"
PAGE = 2
# Each collection's model, the name of its id, and the name of its list.
COLLECTIONS = {
    "experiments": ("V2beta1Experiment", "experiment_id", "experiments"),
    "runs": ("V2beta1Run", "run_id", "runs"),
    "recurringruns": ("V2beta1RecurringRun", "recurring_run_id", "recurringRuns"),
}


def check_fits(body, model_name):
    model = getattr(kfp_server_api, model_name, None)
    if hasattr(model, "allowable_values"):
        assert body in model.allowable_values
    elif model:
        types = {model.attribute_map[name]: kind for name, kind in model.openapi_types.items()}
        for field, value in body.items():
            check_fits(value, types[field])


def check_pipeline(body):
    spec = json_format.ParseDict(
        body["pipeline_spec"]["pipeline_spec"], pipeline_spec_pb2.PipelineSpec()
    )
    json_format.ParseDict(body["pipeline_spec"]["platform_spec"], pipeline_spec_pb2.PlatformSpec())
    assert body["runtime_config"]["parameters"].keys() <= set(
        spec.root.input_definitions.parameters
    )
    if "trigger" in body:
        assert len(body["trigger"]["cron_schedule"]["cron"].split()) == 6


class Handler(BaseHTTPRequestHandler):
    def answer(self):
        address = urlsplit(self.path)
        name, key = re.fullmatch(r"/apis/v2beta1/(\w+)(?:/(.+))?", address.path).groups()
        query = {field: value for field, (value,) in parse_qs(address.query).items()}
        if self.headers["Authorization"] != f"Bearer {TOKEN}" and name != "healthz":
            status, reply = 401, {"code": 16, "message": "Unauthenticated"}
        elif (self.command, name) in self.server.refusing:
            status, reply = 500, {"code": 13, "message": "Internal"}
        else:
            try:
                status, reply = 200, self.reply(name, key, query)
            except (AssertionError, KeyError, json_format.ParseError) as error:
                status, reply = 400, {"code": 3, "message": repr(error)}
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(reply).encode())

    do_GET = do_POST = do_DELETE = answer

    def reply(self, name, key, query):
        if name == "healthz":
            return {"multi_user": False}
        (model, identity, listed), stored = COLLECTIONS[name], self.server.stored[name]
        if self.command == "POST":
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            check_fits(body, model)
            if name != "experiments":
                assert "policy" not in self.server.refusing or '"policy"' not in json.dumps(body), (
                    "unknown template format"
                )
                check_pipeline(body)
                assert body["experiment_id"] in self.server.stored["experiments"]
                body |= (
                    {"status": f"{body['mode']}D"}
                    if "mode" in body
                    else {"state": self.server.ending}
                )
            return stored.setdefault(key := uuid4().hex, body | {identity: key})
        if self.command == "DELETE":
            del stored[key]
            return {}
        if key:
            return stored[key]
        wanted = {
            one["key"]: one["stringValue"]
            for one in json.loads(query.get("filter", "{}")).get("predicates", [])
        }
        wanted |= {field: query[field] for field in ("experiment_id",) if field in query}
        found = [one for one in stored.values() if wanted.items() <= one.items()]
        start = int(query.get("page_token", 0))
        page = {
            listed: found[start : start + PAGE],
            "next_page_token": str(start + PAGE) * (start + PAGE < len(found)),
        }
        return {
            field: value for field, value in page.items() if value
        }  # as protobuf's JSON leaves them out

    def log_message(self, *_):
        pass


@contextmanager
def serving(monkeypatch):
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.stored, server.refusing, server.ending = (
        {name: {} for name in COLLECTIONS},
        set(),
        "SUCCEEDED",
    )
    with server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setenv("KF_PIPELINES_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("KF_PIPELINES_TOKEN", TOKEN)
        try:
            yield server
        finally:
            server.shutdown()
