"""What a viewer's page holds."""
import base64
import gzip
import re


def facts_of(page):
    return gzip.decompress(base64.b64decode(re.search(r'id="facts">([^<]*)<', page)[1])).decode()
