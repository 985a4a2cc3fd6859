//! The gate on seeded simulations of a sampled program with stacks.

use profconv::{ComparisonFormat, DiffOptions, Pipeline, ReadOptions, ShapeOptions, Side, Verdict};

const TRIALS: usize = 40;
/// Function `n` is called by function `(n - 1) / 3`, and the first ones cost most.
const FUNCTIONS: usize = 40;
/// It has about a tenth of the run as self cost, and callees of its own.
const CULPRIT: usize = 2;

struct Random(u64);

impl Random {
    fn uniform(&mut self) -> f64 {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        ((self.0 >> 11) as f64 + 0.5) / (1u64 << 53) as f64
    }

    /// The number of events in a span in which `mean` are expected.
    fn poisson(&mut self, mean: f64) -> usize {
        let mut time = -self.uniform().ln();
        let mut count = 0;
        while time < mean {
            time -= self.uniform().ln();
            count += 1;
        }
        count
    }
}

fn stack(function: usize) -> String {
    match function {
        0 => "f0".into(),
        _ => format!("{};f{function}", stack((function - 1) / 3)),
    }
}

/// One run on a machine of any speed within a factor of two, where each function also varies by up to 7%.
fn run(random: &mut Random, samples: f64, slowdown: f64) -> Side {
    let speed = 2f64.powf(random.uniform() - 0.5);
    let weight = |function: usize| (function as f64 + 1.0).powf(-1.0 - function as f64 / 40.0);
    let whole: f64 = (0..FUNCTIONS).map(weight).sum();
    let mut text = String::new();
    for function in 0..FUNCTIONS {
        let change = if function == CULPRIT { slowdown } else { 1.0 };
        let mean = samples * speed * change * weight(function) / whole * (0.93 + 0.14 * random.uniform());
        text += &format!("{} {}\n", stack(function), random.poisson(mean));
    }
    Side::new(profconv::read_bytes("run", text.as_bytes(), &ReadOptions::default()).unwrap())
}

/// How many trials pass, fail, and fail with the culprit named first.
fn outcomes(samples: f64, slowdown: f64) -> [usize; 3] {
    let mut random = Random(1);
    let pipeline = Pipeline::new(&ReadOptions::default(), &ShapeOptions::default()).unwrap();
    let mut options = DiffOptions::default();
    options.gate.fail_above = Some(0.25);
    let mut counts = [0; 3];
    for _ in 0..TRIALS {
        let base = run(&mut random, samples, 1.0);
        let new = run(&mut random, samples, slowdown);
        let comparison = pipeline.compare(base, new, &options).unwrap();
        let mut json = Vec::new();
        comparison.write(ComparisonFormat::Json, &Default::default(), &mut json).unwrap();
        let json: serde_json::Value = serde_json::from_slice(&json).unwrap();
        let is_culprit = json["regressions"][0]["function"] == format!("f{CULPRIT}");
        let has_failed = comparison.verdict() == Verdict::Fail;
        counts[0] += usize::from(comparison.verdict() == Verdict::Pass);
        counts[1] += usize::from(has_failed);
        counts[2] += usize::from(has_failed && is_culprit);
    }
    counts
}

#[test]
fn false_alarms_are_rare() {
    for (samples, least_passes) in [(10_000.0, 40), (2_000.0, 34), (500.0, 16)] {
        let [passes, failures, _] = outcomes(samples, 1.0);
        assert!(passes >= least_passes && failures <= 1, "{samples}: {passes} pass, {failures} fail");
    }
}

#[test]
fn a_doubling_is_found_and_blamed() {
    // With 500 samples the gain is about three standard errors, so half fail and one in fifteen passes.
    for (samples, most_passes, least_blamed) in [(10_000.0, 0, 40), (2_000.0, 0, 38), (500.0, 5, 16)] {
        let [passes, _, blamed] = outcomes(samples, 2.0);
        assert!(passes <= most_passes && blamed >= least_blamed, "{samples}: {passes} pass, {blamed} blamed");
    }
}
