"""One WARC of real pages, against datatrove's reader with Trafilatura.

The pages are those of Debian's `python3-doc`. BENCH_PAGES names another folder of HTML, or a WARC.
"""

import gzip
import json
import os
import sys
import time
import uuid
from pathlib import Path

from benchmarks.harness import Bench, require

_USUAL_PAGES = "/usr/share/doc/python3/html"
_PAGES_BYTES = 30_000_000


def crawls(bench: Bench):
    crawl = Path(os.environ.get("BENCH_PAGES", _USUAL_PAGES))
    if not crawl.exists():
        sys.exit(f"{crawl} is absent: install python3-doc, or set BENCH_PAGES")
    if crawl.is_dir():
        crawl = write_crawl(crawl, bench.scratch / "pages.warc.gz")
    ours = bench.median(lambda: bench.run("llmexplorer", "info", crawl, cold=True).seconds)
    listed = json.loads(bench.run("llmexplorer", "documents", crawl, "--json").output)["documents"]
    peer = bench.run(__name__, crawl).json
    urls = {each["fields"]["url"] for each in listed}
    require(peer["urls"] and urls >= set(peer["urls"]), "our pages and datatrove's")
    work = f"`info` on a WARC of {len(urls):,} pages, against datatrove with Trafilatura"
    bench.faster(work, ours, peer["seconds"], 8)


def write_crawl(folder, path):
    """Packs each record by itself, as crawlers do."""
    size = 0
    with open(path, "wb") as file:
        for page in sorted(Path(folder).rglob("*.html")):
            url = f"https://example.org/{page.relative_to(folder)}"
            block = b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n\r\n" + page.read_bytes()
            head = (
                f"WARC/1.0\r\nWARC-Type: response\r\nWARC-Target-URI: {url}\r\n"
                f"WARC-Record-ID: <{uuid.uuid5(uuid.NAMESPACE_URL, url).urn}>\r\n"
                f"WARC-Date: 2024-01-01T00:00:00Z\r\nWARC-Identified-Payload-Type: text/html\r\n"
                f"Content-Type: application/http; msgtype=response\r\n"
                f"Content-Length: {len(block)}\r\n\r\n"
            )
            file.write(gzip.compress(head.encode() + block + b"\r\n\r\n", 6))
            size += len(block)
            if size >= _PAGES_BYTES:
                break
    return path


def datatrove(crawl):
    """It gives a file to one worker. Its imports are not counted, and it does not tokenize."""
    from datatrove.pipeline.extractors import Trafilatura
    from datatrove.pipeline.readers import WarcReader

    start = time.monotonic()
    pages = WarcReader(str(crawl.parent), glob_pattern=crawl.name).run()
    urls = [each.metadata["url"] for each in Trafilatura(timeout=60).run(pages)]
    return {"seconds": time.monotonic() - start, "urls": urls}


if __name__ == "__main__":
    print(json.dumps(datatrove(Path(sys.argv[1]).resolve())))
