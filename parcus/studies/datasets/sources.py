"""The addresses and checksums of the classifier's benchmark files."""

from functools import partial
from pathlib import Path

from parcus.data import downloads
from parcus.data.downloads import GITHUB, Source

_TWEETS = GITHUB + "Aurel37/tweet-sentiment-extraction/e4352d52bab41c6a2f928a221f8a6f1dfa72e4ba/"
_HATEXPLAIN = GITHUB + "shivam0109/CS4NLP-HateXplain/8a911685253b047109d2e5a1d09368a25ad14ab1/"
_POLYAI = GITHUB + "PolyAI-LDN/task-specific-datasets/57ec275d8078af65b7731c2a98be812d844a6d6b/"
_CLINC = GITHUB + "clinc/oos-eval/828f8093932c8fe6ca7936c3d2e52903b1c523de/"
_NLUPP_FILES = Path(__file__).with_name("nlupp.sha256").read_text().splitlines()

SOURCES = {
    "tweets/train.csv": Source(
        [_TWEETS + "train.csv"],
        "192204063468a632b2601f6e833c42d7875b618d1a6e5c9529ad8ca58ee6be75",
    ),
    "hatexplain/df_val_processed.csv": Source(
        [_HATEXPLAIN + "data/load_and_preprocess/df_val_processed.csv"],
        "b30d2135e453e7d41bda1fd983afae0223d51f0705c660403d7650148acc61a5",
    ),
    "hatexplain/df_test_processed.csv": Source(
        [_HATEXPLAIN + "data/load_and_preprocess/df_test_processed.csv"],
        "57fabe6195ae3ba0e497ddb29e825b67cff87d374304c5075b7b3cafa2c9aa4d",
    ),
    "banking77/train.csv": Source(
        [_POLYAI + "banking_data/train.csv"],
        "b06e26ac675513959a63135f11b94ea7786ed02da65db93a5650d8838cbc664b",
    ),
    "banking77/test.csv": Source(
        [_POLYAI + "banking_data/test.csv"],
        "d12d6e3bc4c3103966ae786dc435913c0c563dfa328f5a3646d0e62cfeeb474d",
    ),
    "clinc150/data_full.json": Source(
        [_CLINC + "data/data_full.json"],
        "36923c3705a59e08fe9c3883d8bc2dd966ef93e22cb78ac41171782a698d56e0",
    ),
    **{
        name: Source([_POLYAI + name.replace("nlupp/", "nlupp/data/")], checksum)
        for checksum, name in map(str.split, _NLUPP_FILES)
    },
}

fetch = partial(downloads.fetch, sources=SOURCES)
