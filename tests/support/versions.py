"""A stored version of a wave whose inputs are files, made without a flow."""

from fullsample import pipeline
from fullsample.store import Store
from fullsample.store.contents import contents
from fullsample.store.fingerprint import fingerprint
from fullsample.store.writer import writing
from fullsample.wave import load_wave


def stored(folder, keys):
    """Frames are first saved into the folder, as Parquet."""
    keys = dict(keys)
    for name in ("survey", "population"):
        if hasattr(frame := keys[name]["file"], "write_parquet"):
            frame.write_parquet(path := folder / f"input_{name}.parquet")
            keys[name] = keys[name] | {"file": path}
    wave, store = load_wave(keys), Store(folder / "results")
    files = contents(pipeline.analyse(wave, checks=False), set(), {})
    with writing(store, wave.name, folder / "wave.toml") as writer:
        return writer.commit(fingerprint(wave, store.root), [], files)
