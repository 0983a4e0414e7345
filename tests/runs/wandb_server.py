"""A stand-in for W&B's server on loopback, which answers the queries that its client sends."""

import json
import re
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

KEY = "0123456789abcdef0123456789abcdef01234567"


def node(run):
    return {
        "id": f"storage-{run['id']}",
        "projectId": 1,
        "name": run["id"],
        "displayName": run["name"],
        "state": run["state"],
        "config": json.dumps({key: {"value": value} for key, value in run["config"].items()}),
        "summaryMetrics": json.dumps(run["summary"]),
        "historyLineCount": len(run["history"]),
        "historyKeys": {"lastStep": max((row["_step"] for row in run["history"]), default=-1)},
        "systemMetrics": "{}",
        "sweepName": None,
        "user": {"name": "user", "username": "user"},
    }


def answer(runs, operation, variables):
    if "project" not in variables:
        return {"viewer": {"id": "1", "entity": "team", "username": "user"}, "serverInfo": {"features": []}}
    if variables["project"] != "ladder":
        return {"project": None}
    if operation == "Runs":
        start = int(variables.get("cursor") or 0)
        page = runs[start : start + variables["perPage"]]
        edges = [{"node": node(run), "cursor": str(start + index + 1)} for index, run in enumerate(page)]
        info = {"endCursor": str(start + len(page)), "hasNextPage": start + len(page) < len(runs)}
        return {"project": {"runCount": len(runs), "readOnly": False, "runs": {"edges": edges, "pageInfo": info}}}
    name = variables.get("name") or variables.get("run") or variables["runName"]
    run = next(run for run in runs if run["id"] == name)
    if operation == "RunParquetHistory":
        live = [{"_step": row["_step"]} for row in run["history"]]
        return {"project": {"run": {"parquetHistory": {"parquetUrls": [], "liveData": live}}}}
    if operation == "HistoryPage":
        rows = [row for row in run["history"] if variables["minStep"] <= row["_step"] < variables["maxStep"]]
        return {"project": {"run": {"history": [json.dumps(row) for row in rows[: variables["pageSize"]]]}}}
    return {"project": {"run": node(run)}}


@contextmanager
def serving(runs):
    """Yield the server's address, and the list of the queries that it gets."""
    queries = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            queries.append(request["query"])
            operation = re.search(r"query\s*(\w*)", request["query"])[1]
            body = json.dumps({"data": answer(runs, operation, request.get("variables") or {})}).encode()
            self.send_response(200)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", queries
        finally:
            server.shutdown()
