"""What a study finds, as plain data. The field names are the keys of `--json`."""

from dataclasses import dataclass, field

from nearkin.model.explanation import Explanation
from nearkin.runtime.arrays import Interval
from nearkin.train.comparison import Candidate, KCurve


@dataclass(frozen=True)
class Input:
    name: str
    kind: str
    detail: str = ""


@dataclass(frozen=True)
class LeftOut:
    name: str
    reason: str


@dataclass(frozen=True)
class Contract:
    """What is predicted, and from what. `classes` is empty for a regression; of two, the last is positive."""

    target: str
    classes: list[str]
    inputs: list[Input]
    left_out: list[LeftOut]
    positive: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Rows:
    """How the rows were used. The model keeps `stored` rows; `no_target` rows could not be used."""

    train: int
    holdout: int
    stored: int
    no_target: int = 0
    split: str = "random"
    description: str = ""
    folds: int | None = None


@dataclass(frozen=True)
class Scores:
    """Scores on one set of rows. Those that do not apply to the task are None."""

    error: float | None = None
    error_interval: Interval | None = None
    auc: float | None = None
    auc_interval: Interval | None = None
    brier: float | None = None
    brier_interval: Interval | None = None
    log_loss: float | None = None
    log_loss_interval: Interval | None = None
    cost: float | None = None
    cost_interval: Interval | None = None
    rmse: float | None = None
    rmse_interval: Interval | None = None
    mae: float | None = None
    mae_interval: Interval | None = None
    r2: float | None = None
    r2_interval: Interval | None = None
    coverage: float | None = None
    coverage_interval: Interval | None = None
    percentage_error: float | None = None
    """The median of a miss over its outcome, as a share. For positive amounts."""
    percentage_error_interval: Interval | None = None

    def __repr__(self) -> str:
        given = (f"{name}={value}" for name, value in vars(self).items() if value is not None)
        return f"Scores({', '.join(given)})"


@dataclass(frozen=True)
class Verdict:
    """The paired comparison with the baseline: `outcome` is "better", "ranks-better" or "no-better".

    `measure` names the score that decided it.
    """

    outcome: str
    headline: str
    message: str
    baseline: str
    p_value: float
    measure: str = ""


@dataclass(frozen=True)
class Finding:
    """Something to know before trusting the scores. `message` gives the evidence, `advice` what to do."""

    code: str
    columns: list[str]
    message: str
    advice: str
    evidence: dict[str, float] = field(default_factory=dict)
    severity: str = "warning"


@dataclass(frozen=True)
class Roc:
    """The ROC curve of one class against the rest."""

    label: str
    false_positive_rate: list[float]
    true_positive_rate: list[float]
    auc: float


@dataclass(frozen=True)
class Calibration:
    """Rows binned by probability (of the positive class, or else of the predicted one)."""

    predicted: list[float]
    observed: list[float]
    lower: list[float]
    upper: list[float]
    counts: list[int]


@dataclass(frozen=True)
class Lift:
    """Taking the `share` of rows with the highest probability finds `captured` of the positive rows."""

    share: list[float]
    captured: list[float]
    lift: list[float]


@dataclass(frozen=True)
class Alarms:
    """What happens if every row from this probability of the event up raises an alarm.

    The counts are of rows. `recall` and `precision` go by their weights. No alarm, no precision.
    """

    threshold: float
    caught: int
    false_alarms: int
    recall: float
    precision: float | None


@dataclass(frozen=True)
class RareEvent:
    """Of two classes, the rare one: how many `events` were scored, and their `share` of all rows.

    `in_use` is for the model's own threshold. `recall` and `precision` trace the curve.
    """

    label: str
    events: int
    share: float
    in_use: Alarms
    thresholds: list[Alarms]
    recall: list[float]
    precision: list[float]
    average_precision: float
    weighted: bool


@dataclass(frozen=True)
class Residuals:
    """A sample of predictions with their 90% intervals."""

    actual: list[float]
    predicted: list[float]
    lower: list[float]
    upper: list[float]


@dataclass(frozen=True)
class Importance:
    """How much the loss rises when one input is shuffled, and that rise as a share of all rises."""

    column: str
    rise: float
    share: float


@dataclass(frozen=True)
class Contradiction:
    """A stored row whose neighbours say otherwise. `support` is their vote for what they say."""

    row: int
    id: str | None
    label: str
    neighbours_say: str
    support: float | None


@dataclass(frozen=True)
class Example:
    """A holdout row's prediction, explained by its nearest training rows."""

    title: str
    actual: str
    explanation: Explanation


@dataclass(frozen=True)
class Evaluation:
    """How a model does on rows that it has not seen."""

    task: str
    k: int
    metric: str
    inputs: list[str]
    rows: Rows
    holdout: Scores
    baseline: Scores
    verdict: Verdict
    findings: list[Finding]
    contract: Contract
    source: str = ""
    method: str = ""
    threshold: float | None = None
    confusion: list[list[int]] | None = None
    k_curve: KCurve | None = None
    candidates: list[Candidate] = field(default_factory=list)
    roc: list[Roc] = field(default_factory=list)
    calibration: Calibration | None = None
    lift: Lift | None = None
    residuals: Residuals | None = None
    rare_event: RareEvent | None = None
    importance: list[Importance] = field(default_factory=list)
    contradictions: list[Contradiction] = field(default_factory=list)
    examples: list[Example] = field(default_factory=list)
