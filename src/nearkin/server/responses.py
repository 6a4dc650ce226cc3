"""Results and errors as JSON."""

from typing import Any

from fastapi import Request, Response

from nearkin.server import answers
from nearkin.server.access import Refusal

__all__ = ["Refusal", "answer", "refusal_for", "served"]

served = answers.source_of
refusal_for = answers._refusal


def answer(request: Request, **fields: Any) -> Response:
    return answers.answer(served(request).snapshot, **fields)
