"""`compute_metrics` inside Hugging Face's `Trainer`, on one process."""

import math

import numpy as np
import pytest

import streameval as se
from tests.checks import assert_close, fed

pytestmark = pytest.mark.engine


@pytest.mark.parametrize(
    "options",
    [{}, {"batch_eval_metrics": True}, {"eval_do_concat_batches": False}],
    ids=["at the end", "by batch", "in a list"],
)
def test_with_shift_log_loss_is_the_models_own_in_every_evaluation(models, tmp_path, options):
    suite = se.Suite(se.LogLoss(), se.Perplexity(), from_logits=True)
    trainer = models.causal_trainer(tmp_path, suite, **options)
    for rows in (37, 10, 37):
        values, loss = trainer.evaluate(models.texts(rows)), models.own_loss(rows)
        assert_close(values["eval_log_loss"], loss, 1e-6)
        assert_close(values["eval_perplexity"], math.exp(loss), 1e-5)


def test_tokens_that_were_picked_beforehand_are_shifted_too(models, tmp_path):
    of_logits, of_tokens = (
        models.causal_trainer(tmp_path, se.Accuracy(), pick).evaluate()["eval_accuracy"]
        for pick in (None, lambda logits, labels: logits.argmax(-1))
    )
    assert of_tokens == of_logits > 0


def test_an_interrupted_evaluation_leaves_no_rows_in_the_next(models, tmp_path):
    def interrupt_once(logits, labels):
        calls.append(None)
        if len(calls) == 3:
            raise KeyboardInterrupt
        return logits

    calls = []
    trainer = models.causal_trainer(tmp_path, preprocess=interrupt_once, batch_eval_metrics=True)
    with pytest.raises(KeyboardInterrupt):
        trainer.evaluate()
    assert_close(trainer.evaluate()["eval_log_loss"], models.own_loss(), 1e-6)


def test_a_loss_picks_the_lowest_checkpoint_when_its_direction_is_passed(models, tmp_path):
    metric = se.Perplexity(from_logits=True)
    trainer = models.causal_trainer(
        tmp_path,
        metric,
        **{"eval_strategy": "epoch", "save_strategy": "best", "learning_rate": 0.01},
        metric_for_best_model=metric.name,
        greater_is_better=metric.bigger_is_better,
    )
    trainer.train()
    values = [log["eval_perplexity"] for log in trainer.state.log_history if "eval_loss" in log]
    assert trainer.state.best_metric == min(values) < values[0]


@pytest.mark.parametrize("by_batch", [False, True])
def test_a_classifier_with_more_outputs_than_its_logits(models, torch, tmp_path, by_batch):
    import transformers

    config = models.causal_model().config
    config.output_hidden_states = True
    model = transformers.GPT2ForSequenceClassification(config).eval()
    rows = [{"input_ids": x, "labels": y} for x, y in zip(models.TOKENS, models.TRUTH, strict=True)]
    arguments = transformers.TrainingArguments(tmp_path, use_cpu=True, batch_eval_metrics=by_batch)
    suite = se.Suite(se.Accuracy(), se.LogLoss(), from_logits=True)
    trainer = transformers.Trainer(model, arguments, compute_metrics=models.compute_metrics(suite))
    expected = fed(suite.fresh(), models.TRUTH, model(models.TOKENS).logits).flat("eval_")
    values = trainer.evaluate(rows)
    assert_close({name: values[name] for name in expected}, expected, 1e-6)


def evaluated(models, metric, labels, outputs, **options):
    from transformers import EvalPrediction

    return models.compute_metrics(metric, **options)(EvalPrediction(outputs, labels))


def test_minus_100_is_padding_among_classes_and_a_number_in_regression(models):
    labels = np.array([-100, 1, 0])
    assert evaluated(models, se.Rolling(se.Accuracy()), labels, np.ones(3)) == {"accuracy": 0.5}
    assert evaluated(models, se.MAE(), labels, np.ones((3, 1))) == {"mae": 34}


def test_an_undefined_value_is_the_worst(models):
    values = evaluated(models, se.Suite(se.MCC(), se.Precision()), np.arange(2), np.zeros(2))
    assert values == {"mcc": -1, "precision": 0}


def test_labels_that_do_not_fit_are_refused(models):
    with pytest.raises(ValueError, match=r"shape \(batch, tokens\)"):
        evaluated(models, se.Accuracy(), np.zeros(2), np.zeros((2, 3)), shift=True)
    with pytest.raises(ValueError, match="2 kinds of label"):
        evaluated(models, se.Accuracy(), (np.zeros(2),) * 2, (np.zeros((2, 3)),) * 2)
