"""Storing the model that a job has made. It gets no name, so no caller is moved over to it."""

from hashlib import sha256

from pellucid import __version__
from pellucid.model.description import describe
from pellucid.reader import read_network
from pellucid.schemas.stored import Job, StoredModel
from pellucid.storage.models import model_id
from pellucid.storage.store import Store


def store_new_model(store: Store, job: Job, file: bytes) -> str:
    """With the original's reference rows. The file holds the preprocessing and the metadata."""
    source = store.models.get(job.model_id)
    network, digest = read_network(file), sha256(file).hexdigest()
    metadata, description = network.circuit.interface.metadata, describe(network)
    with store.blobs.drafting() as drafts:
        model = StoredModel(
            id=model_id(digest, {}, metadata, None, source.reference_id),
            name=None,
            title=f"{source.label} ({job.kind})",
            uploaded_by=job.submitted_by,
            sha256=digest,
            file=drafts.write(file),
            sidecars={},
            reference=source.reference and drafts.write(store.blobs.read(source.reference)),
            reference_id=source.reference_id,
            reference_rows=source.reference_rows,
            metadata=metadata,
            description=description,
            checked_by=__version__,
            headers=source.headers,
            made_from=source.id,
            made_by=job.job_id,
        )
        return store.models.add(model)[0].id
