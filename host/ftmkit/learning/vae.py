"""A conditional variational autoencoder (VAE), with one hidden layer on each side."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from . import Floats
from .network import SINGLE, with_ones

LATENTS = 4

_UNITS = 48
_STEPS = 1200
_LEARNING_RATE = 0.01
_MIN_LOG_SIGMA = -3  # or a channel that never changes would dominate the loss


class Vae(NamedTuple):
    """Each matrix has a column for each unit, and the bias in its last row."""

    encoder_hidden: Floats  # from the values, which of them are known, and the conditions
    encoder_output: Floats  # to each latent's mean, and then to its log standard deviation
    decoder_hidden: Floats  # from the latents and the conditions
    decoder_output: Floats
    log_sigmas: Floats  # of each value about the decoder's output

    def sample(self, conditions: Floats, random: np.random.Generator) -> Floats:
        latents = random.standard_normal((len(conditions), LATENTS))
        hidden = np.tanh(with_ones(latents, conditions) @ self.decoder_hidden)
        means = with_ones(hidden) @ self.decoder_output
        return np.asarray(random.normal(means, np.exp(self.log_sigmas)))


def untrained(values: int, conditions: int, random: np.random.Generator) -> Vae:
    def layer(inputs: int, outputs: int, gain: float) -> Floats:
        return random.normal(0, gain * inputs**-0.5, (inputs + 1, outputs))

    encoder = layer(2 * values + conditions, _UNITS, 1), layer(_UNITS, 2 * LATENTS, 0.1)
    decoder = layer(LATENTS + conditions, _UNITS, 1), layer(_UNITS, values, 0.1)
    return Vae(*encoder, *decoder, np.zeros(values))


def fit_vae(
    batch: Callable[[], tuple[Floats, Floats]], decay: float, random: np.random.Generator
) -> Vae:
    """Train by Adam. `batch` draws standardised values, NaN where unknown, and their conditions."""
    values, conditions = batch()
    start = untrained(values.shape[1], conditions.shape[1], random)
    # For speed, the matrices are views of one vector.
    flat = np.concatenate(start, axis=None, dtype=SINGLE)
    parts = np.split(flat, np.cumsum([each.size for each in start[:-1]]))
    vae = Vae(*(part.reshape(each.shape) for part, each in zip(parts, start, strict=True)))
    mean, square = np.zeros((2, len(flat)), SINGLE)
    for step in range(_STEPS):
        drawn = *batch(), random.standard_normal((len(values), LATENTS))
        columns, given, noise = (each.T.astype(SINGLE, order="C") for each in drawn)
        gradient = np.concatenate(gradients(vae, columns, given, noise, decay), axis=None)
        mean += 0.1 * (gradient - mean)
        square += 0.01 * (gradient**2 - square)
        rate = _LEARNING_RATE * (1 - step / _STEPS) * (1 - 0.99 ** (step + 1)) ** 0.5
        flat -= rate * mean / (np.sqrt(square) + 1e-8)
        np.maximum(vae.log_sigmas, _MIN_LOG_SIGMA, out=vae.log_sigmas)
    return vae


def gradients(vae: Vae, values: Floats, conditions: Floats, noise: Floats, decay: float) -> Vae:
    """Of the mean negative evidence lower bound (ELBO), with weight decay on the decoder.

    The arrays have a column for each sample, which numpy is faster at than a short row.
    """
    known, count = ~np.isnan(values), values.shape[1]
    values, ones = np.where(known, values, 0), np.ones((1, count), values.dtype)
    inputs = np.concatenate([values, known, conditions, ones])
    encoded = np.concatenate([np.tanh(vae.encoder_hidden.T @ inputs), ones])
    code, sigmas = vae.encoder_output.T @ encoded, np.exp(vae.log_sigmas)[:, None]
    means, widths = code[:LATENTS], np.exp(code[LATENTS:])
    latents = np.concatenate([means + widths * noise, conditions, ones])
    decoded = np.concatenate([np.tanh(vae.decoder_hidden.T @ latents), ones])
    residuals = known * (vae.decoder_output.T @ decoded - values) / sigmas

    at_output = residuals / sigmas
    at_decoded = (vae.decoder_output[:-1] @ at_output) * (1 - decoded[:-1] ** 2)
    at_latents = vae.decoder_hidden[:LATENTS] @ at_decoded
    at_code = np.concatenate([at_latents + means, (at_latents * noise + widths) * widths - 1])
    at_encoded = (vae.encoder_output[:-1] @ at_code) * (1 - encoded[:-1] ** 2)
    return Vae(
        inputs @ at_encoded.T / count,
        encoded @ at_code.T / count,
        latents @ at_decoded.T / count + decay * vae.decoder_hidden,
        decoded @ at_output.T / count + decay * vae.decoder_output,
        (known - residuals**2).sum(axis=1) / count,
    )
