"""What can be done with a stored model, short of running it."""

import re
from contextlib import suppress
from typing import Any

from pellucid import __version__
from pellucid.errors import DataError, LimitError, ModelError
from pellucid.loading.networks import Loaded, Networks
from pellucid.phrases import listing, show
from pellucid.schemas.errors import NotFoundError, UnavailableError
from pellucid.schemas.replies import ModelReply
from pellucid.schemas.stored import Blob, StoredModel
from pellucid.service.operations.reference import Reference
from pellucid.service.operations.resources import needs_memory_for_model
from pellucid.storage.store import Store
from pellucid.tables.stored import read_stored


class Models:
    def __init__(self, store: Store, networks: Networks) -> None:
        self._store, self._networks = store, networks

    def described(self, model: StoredModel) -> ModelReply:
        """With how this release reads it, or else why it refuses to."""
        description, refusal = model.description, None
        if model.checked_by != __version__:
            try:
                description = self._networks.load(self._store, model.id).model.description
            except (ModelError, DataError, LimitError) as error:
                refusal = str(error)
        said = model.metadata.model_dump(exclude_none=True)
        more = {"label": model.label, "refusal": refusal, "metadata": said}
        return ModelReply.model_validate(dict(model) | dict(description) | more)

    def file(self, reference: str, part: str) -> tuple[Blob, str]:
        """One of its files as it was uploaded, and a plain name to save that under."""
        model = self._store.models.get(reference)
        parts = {**model.sidecars, "model": model.file, "preprocessor": model.preprocessor}
        if not (blob := parts.get(part)):
            has = listing([name for name in parts if parts[name]])
            raise NotFoundError(f"The model has no file {show(part)}. It has {has}.")
        names = {"model": f"{model.name or model.id}.onnx", "preprocessor": "preprocessor.onnx"}
        return blob, names.get(part) or re.sub(r"[^ -~]", "_", part)

    def as_upload(self, reference: str) -> dict[str, Any]:
        """The arguments of `Uploads.add_model` that would store it again, without its name."""
        model, read = self._store.models.get(reference), self._store.blobs.read
        needs_memory_for_model(sum(blob.size for blob in model.blobs))
        rows = model.reference and read_stored(read(model.reference))
        return {
            "model": read(model.file),
            "sidecars": {name: read(blob) for name, blob in model.sidecars.items()},
            "metadata": model.metadata.model_copy(update={"name": None}),
            "preprocessor": model.preprocessor and read(model.preprocessor),
            "reference": model.reference_id and Reference(rows, model.reference_id),
            "file_name": model.file_name,
            "title": model.title,
        }

    def label(self, loaded: Loaded) -> str:
        """Its title may have changed since it was loaded."""
        with suppress(UnavailableError):
            return self._store.models.get(loaded.model.id).label
        return loaded.model.label

    def delete(self, reference: str) -> None:
        self._store.models.delete(reference)
        self._networks.announce_change()
