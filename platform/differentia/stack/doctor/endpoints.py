"""Sends one uncached request, with no user data, to each configured endpoint."""

from collections.abc import Iterator

from differentia.stack.doctor.findings import Finding
from inference.errors import EndpointError, EndpointOutageError, InputError
from inference.runtime import ROLES, Chat, Model, Sampling, get_base_models, get_capabilities


def check_endpoints() -> Iterator[Finding]:
    roles_by_request: dict[tuple[Model, bool], list[str]] = {}
    models = get_base_models()
    for role in ROLES:
        if (model := getattr(models, role)).endpoint:
            roles_by_request.setdefault((model, role == "embedder"), []).append(role)
    for (model, is_embedder), roles in roles_by_request.items():
        subject = f"endpoint ({', '.join(roles)})"
        try:
            yield Finding(
                subject, "ok", _check_embedder(model) if is_embedder else _check_language_model(model, roles)
            )
        except (InputError, EndpointOutageError) as error:
            prefix = f"DIFFERENTIA_{roles[0].upper()}"
            remedy = f"Check the server, {prefix}_URL and {prefix}_MODEL. See docs/endpoints.md."
            yield Finding(subject, "problem", str(error), remedy)


def _check_language_model(model: Model, roles: list[str]) -> str:
    from inference.runtime.endpoints.continuation import encode_prompt
    from inference.runtime.endpoints.language_model import (
        EndpointModel,
        build_request,
        create_reasoning_error,
    )
    from inference.runtime.endpoints.transport import Transport

    client = EndpointModel(model, Transport(model.endpoint or "", max_retries=0)).client
    prompt = encode_prompt(Chat("Is ice cold? Answer Yes or No."), client)
    reply = client.request_reply(build_request(prompt, Sampling(max_tokens=8)))
    if reply["finish_reason"] == "reasoning":
        raise create_reasoning_error(model)
    if not reply["text"].strip():
        raise EndpointError(f"{model} returned an empty reply.")
    preposition = "with" if reply["tokens"] else "without"
    detail = f"{model} at {client.transport.address.host} replied {preposition} log-probabilities."
    for role in roles:
        if role in ("proposer", "generator"):
            capabilities = get_capabilities(model, role)
            style = "capable" if capabilities.is_capable else "small"
            detail += f" As {role}: prompt style {style}, context of {capabilities.context_tokens:,} tokens."
    return detail


def _check_embedder(model: Model) -> str:
    from inference.runtime.endpoints.embedder import EndpointEmbedder
    from inference.runtime.endpoints.transport import Transport

    transport = Transport(model.endpoint or "", max_retries=0)
    EndpointEmbedder(model, transport).fetch_vectors({"input": ["Ice is cold."]})
    return f"{model} at {transport.address.host} returned an embedding."
