// How many standard errors an estimate may be off, with a probability of at most 4%. Each function
// solves for the logarithm of its distribution's two tails, by Newton's method.

const MOST_STEPS = 100;
const PRECISION = 1e-12;

/**
 * The bound that a normal variable passes, on either side, with the probability `risk`.
 * @param {number} risk
 */
export function normalQuantile(risk) {
  let z = Math.sqrt(-2 * Math.log(risk));
  for (let steps = 0, step = 1; steps < MOST_STEPS && Math.abs(step) > PRECISION; steps++) {
    // The density divided by the tail, by Laplace's continued fraction.
    let hazard = z;
    for (let term = 60; term > 0; term--) hazard = z + term / hazard;
    const tails = Math.sqrt(2 / Math.PI) / hazard;
    step = (Math.log(tails / risk) - (z * z) / 2) / hazard;
    z += step;
  }
  return z;
}

/**
 * The same for Student's distribution.
 * @param {number} freedom its degrees of freedom, which need not be whole
 * @param {number} risk
 */
export function studentQuantile(freedom, risk) {
  const half = freedom / 2;
  const logBeta = logGamma(half) + logGamma(0.5) - logGamma(half + 0.5);
  let t = normalQuantile(risk);
  for (let steps = 0, step = 1; steps < MOST_STEPS && Math.abs(step) > PRECISION; steps++) {
    const [x, rest] = [freedom, t * t].map((part) => part / (freedom + t * t));
    const scale = betaFraction(half, 0.5, x) / half;
    const logTails = half * Math.log(x) + Math.log(rest) / 2 - logBeta + Math.log(scale);
    step = ((logTails - Math.log(risk)) * scale) / 2;
    t *= Math.exp(step);
  }
  return t;
}

/**
 * The continued fraction of the incomplete beta function (DLMF 8.17.22), from its last term.
 * @param {number} a
 * @param {number} b
 * @param {number} x
 */
function betaFraction(a, b, x) {
  let rest = 1;
  for (let m = 40; m >= 0; m--) {
    rest = 1 - ((a + m) * (a + b + m) * x) / ((a + 2 * m) * (a + 2 * m + 1)) / rest;
    if (m > 0) rest = 1 + (m * (b - m) * x) / ((a + 2 * m - 1) * (a + 2 * m)) / rest;
  }
  return 1 / rest;
}

/**
 * By Stirling's series, which is precise from about 20.
 * @param {number} x
 * @returns {number}
 */
function logGamma(x) {
  if (x < 20) return logGamma(x + 1) - Math.log(x);
  const series = 1 / (12 * x) - 1 / (360 * x ** 3) + 1 / (1260 * x ** 5);
  return (x - 0.5) * Math.log(x) - x + Math.log(2 * Math.PI) / 2 + series;
}
