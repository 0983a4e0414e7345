"""What a header says: the standard column that it stands for, and its unit."""

import re
from functools import lru_cache

POWERS = {
    **{"k": 3, "m": 6, "b": 9, "g": 9, "t": 12, "mn": 6, "bn": 9, "tn": 12, "%": -2, "percent": -2},
    **{"thousand": 3, "million": 6, "billion": 9, "trillion": 12},
}
FLOP_UNITS = {
    **{f"{prefix}flop": 10.0**power for prefix, power in zip("gtpez", range(9, 22, 3), strict=True)},
    **{"teraflop": 1e12, "petaflop": 1e15, "exaflop": 1e18, "zettaflop": 1e21},
    **dict.fromkeys(["pfday", "pflopday", "pflopsday", "petaflopday", "petaflopsday"], 8.64e19),
}

# Names are in lower case, without separators or a leading "number of". The earlier of two wins.
_NON_EMBEDDING = (
    "nonembeddingparams nonembedparams nonembparams paramsnonembedding paramsnonembed paramsnoembed paramsnoembedding "
    "paramsnoembeddings paramsnoemb paramswithoutembeddings paramsexcludingembeddings paramsexclembeddings"
)
_TOTAL = "totalparams paramstotal paramswithembeddings paramsincludingembeddings"
NUMBERS = {
    "params": f"params {_TOTAL} param paramcount paramscount modelparams modelnumparams trainableparams "
    f"{_NON_EMBEDDING} modelsize size n",
    "tokens": "tokens tokensseen seentokens inputtokensseen tokenstrained trainedtokens consumedtokens tokensconsumed "
    "consumedtraintokens tokensprocessed processedtokens totaltokens tokenstotal trainingtokens traintokens "
    "totaltrainingtokens totaltraintokens tokencount token toks datasetsize datasize data d",
    "flops": "flops flop totalflops trainingflops trainflops totaltrainingflops totaltrainflops compute "
    "trainingcompute traincompute totalcompute computeflops computebudget flopbudget flopsbudget c",
    "unique_tokens": "uniquetokens tokensunique uniquedata",
    "active_params": "activeparams paramsactive paramsactiveprecise activatedparams actparams effectiveparams",
    "experts": "experts localexperts routedexperts expertcount moeexperts moenumexperts",
    "context": "context contextlength contextlen contextsize ctx ctxlen seqlen seqlength sequencelength maxseqlen "
    "maxseqlength maxsequencelength blocksize",
    "lr": "lr peaklr lrpeak maxlr lrmax peaklearningrate learningratepeak maxlearningrate learningrate baselr",
    "batch_size": "batchsizetokens batchsizeintokens batchtokens tokensperbatch tokensperstep tokensperiter "
    "globalbatchtokens globalbatchsizetokens",
    "batch_sequences": "batchsequences batchsizesequences globalbatchsize globaltrainbatchsize globalbatch gbs "
    "totalbatchsize totaltrainbatchsize effectivebatchsize batchsize trainbatchsize batch bs bsz",
    "micro_batch": "microbatch microbatchsize perdevicetrainbatchsize perdevicebatchsize devicebatchsize",
    "accumulation": "accumulation gradientaccumulationsteps gradaccumsteps gradaccum accumulategradbatches",
    "devices": "devices worldsize gpus",
    "step": "globalstep step iteration iter iternum steps trainingsteps trainsteps iterations iters",
    "planned_steps": "plannedsteps maxsteps maxtrainsteps totalsteps maxiters trainiters "
    "steps trainingsteps trainsteps",
    "planned_tokens": "plannedtokens targettokens tokensplanned tokenbudget",
}
LABELS = {
    "run": "run runname name displayname experiment expname runid runuuid modelname model",
    "run_id": "runid runuuid",
    "seed": "seed randomseed torchseed rngseed",
    "status": "status state runstatus runstate",
    "finished": "finished isfinished completed iscompleted complete done",
    "diverged": "diverged isdiverged hasdiverged",
    "recipe": "recipe",
    "schedule": "schedule lrschedule lrscheduler lrschedulertype lrscheduletype scheduler lrdecaystyle",
    "param_count": "paramcount paramcounting paramconvention",
}
_OF_OUTCOMES = ("problem", "taskid", "samples", "correct", "passed", "answer")
CONVENTIONS = {
    **dict.fromkeys(["total", "all", "withembeddings"], "total"),
    **dict.fromkeys(["nonembedding", "nonembed", "noembedding", "noembed", "kaplan"], "non-embedding"),
    "withhead": "with-head",
}
ALIASES = {column: names.split() for column, names in (NUMBERS | LABELS).items()}
_KNOWN = {name for names in ALIASES.values() for name in names}

_EVALUATION = {"eval", "evaluation", "val", "valid", "validation", "dev", "heldout", "holdout", "test"}
_PERPLEXITY = {"ppl", "perplexity"}
_LOSS = {"loss", "losses", "ce", "xent", "nll", "entropy", "crossentropy", "bpb", "bpc"} | _PERPLEXITY
_BESIDE_LOSS = {"std", "se", "sem", "stderr", "err", "lower", "upper", "ci", "max", "min", "kind", "type", "fn", "name"}
_BESIDE_LOSS |= {"aux", "z", "scale", "weight", "coef", "coeff", "balance", "balancing", "function", "predicted"}
_BESIDE_LOSS |= {"auxiliary", "router", "routing", "gate", "lb", "mtp", "kl", "zloss"}
_PLAIN = _LOSS | {"final", "last", "cross", "metrics", "summary", "lm", "nats", "per", "token", "mean", "avg", "epoch"}


@lru_cache(maxsize=4096)
def words(header: str) -> tuple[str, ...]:
    if header.isalpha() and header.islower():
        return (header,)
    return tuple(re.findall(r"[^\W\d_]+|\d+|%", re.sub(r"(?<=[a-z]{2})(?=[A-Z][a-z])", " ", header).lower()))


def squash(header: str) -> str:
    return "".join(words(header))


@lru_cache(maxsize=4096)
def _split_unit(header: str) -> tuple[str, float]:
    """`Params (M)` gives `params` and 1e6."""
    parts = list(words(header))
    if len(parts) == 1 and "flop" not in parts[0][1:]:
        return parts[0], 1.0
    if power := re.search(r"[(\[]\s*[x\u00d7*]?\s*(?:1e\+?|10\^)(\d\d?)\s*(?:flops?)?\s*[)\]]\s*$", header.lower()):
        return squash(header[: power.start()]), 10.0 ** int(power[1])
    for length in (3, 2, 1):
        unit, rest = "".join(parts[-length:]).removesuffix("s"), "".join(parts[:-length])
        # A bare TFLOPs is what trainers call their speed.
        if unit in FLOP_UNITS and (rest or unit != "tflop"):
            return rest.removesuffix("flops").removesuffix("compute") + "flops", FLOP_UNITS[unit]
    if len(parts) > 2 and parts[-2] in POWERS and parts[-1] in ("tokens", "params", "parameters", "flops"):
        parts.pop()
    if len(parts) > 1 and (unit := parts[-1] if len(parts[-1]) < 3 else parts[-1].removesuffix("s")) in POWERS:
        return "".join(parts[: -2 if parts[-2] == "in" else -1]), 10.0 ** POWERS[unit]
    return "".join(parts), 1.0


def scale(header: str, mapped: bool = False) -> float:
    """What the header's unit multiplies a bare number by.

    `tokens_b` and `x (k)` have a unit. `top_k` has none, unless it is `mapped` to a standard column.
    """
    stated = header.rstrip().endswith((")", "]", "%")) or words(header)[-1:] == ("percent",)
    return _split_unit(header)[1] if stated or mapped else 1.0


@lru_cache(maxsize=4096)
def meaning(header: str) -> str | None:
    """The alias that a header spells, under any of a tracker's prefixes such as `config.` or `train/`."""
    if header in _KNOWN:
        return header
    if is_loss(header) or _EVALUATION.intersection(words(header)):
        return None
    prefix, _, leaf = header.replace(".", "/").rpartition("/")
    # `tokens/step` is a rate, and `optimizer.name` is no run's name.
    if squash(prefix) in ("tokens", "flops", "time", "seconds"):
        leaf = f"{prefix} per {leaf}"
    if squash(leaf) in ("name", "size", "state", "n", "d", "c") and squash(prefix) not in ("", "run"):
        leaf = header
    unbracketed = re.sub(r"\s*\((?:[NDC]|count|tokens|sequences|flops?)\)\s*$", "", leaf, flags=re.IGNORECASE)
    if re.fullmatch(r"[ndc]_\w", leaf):
        return None  # `d_k` is a width, not thousands of tokens
    for written in (header, leaf, unbracketed):
        name = _split_unit(written)[0].replace("parameter", "param")
        for candidate in (name, *(name.removeprefix(start) for start in ("numberof", "noof", "num", "nb", "n"))):
            if candidate in _KNOWN:
                return candidate
    return None


def param_count(header: str) -> str | None:
    """The way of counting parameters that a header states."""
    name = meaning(header)
    return "non-embedding" if name in _NON_EMBEDDING.split() else "total" if name in _TOTAL.split() else None


def is_loss(header: str) -> bool:
    parts = words(header)
    named = _LOSS.intersection(parts) or squash(header).endswith(("loss", "perplexity"))
    of_attention = "entropy" in parts and "cross" not in parts and {"attn", "attention"}.intersection(parts)
    return bool(named) and not _BESIDE_LOSS.intersection(parts) and not of_attention


def is_perplexity(header: str) -> bool:
    parts = set(words(header))
    return bool(parts & _PERPLEXITY) and not parts & {"log", "ln", "loss"}


def is_training_loss(header: str) -> bool:
    return bool({"train", "training", "trainloss"}.intersection(words(header)))


def loss_kind(header: str) -> frozenset[str]:
    """The words that set a loss apart from a plain held-out one."""
    return frozenset(words(header)) - (_PLAIN - {"bpb", "bpc"}) - _EVALUATION


def loss_rank(header: str) -> tuple[int, ...]:
    """Lower is better: held out before training, then plain before a named set's, then loss before perplexity."""
    parts = set(words(header))
    held_out = parts & _EVALUATION or squash(header) in ("valloss", "evalloss", "validationloss")
    particular = bool(parts - _PLAIN - _EVALUATION - {"train", "training"})
    training = is_training_loss(header) and not held_out
    if particular:
        return training, 1
    # Trainer's `train/train_loss` is a mean over the whole run.
    lesser = "test" in parts or words(header).count("train") > 1
    return training, 0, not held_out, lesser, is_perplexity(header), not parts & {"final", "last"}


def outranks_bare_loss(header: str) -> bool:
    """Whether this is the evaluation's loss, beside which a log's bare `loss` is the training loss."""
    validates = set(words(header)) & {"eval", "val", "valid", "validation"}
    return bool(validates) and is_loss(header) and loss_rank(header) < loss_rank("loss")


def is_known(header: str) -> bool:
    return bool(meaning(header)) or is_loss(header) or squash(header) in _OF_OUTCOMES
