//! The gate's error rates on seeded simulations. `make gate-rates` prints the table in docs/diff.md.

use super::*;

const TRIALS: usize = 1000;
/// A program of a few large functions and a long tail. The third, 10.5% of the run, is the one that changes.
const FUNCTIONS: usize = 40;
const CULPRIT: usize = 2;

struct Random(u64);

impl Random {
    fn uniform(&mut self) -> f64 {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        ((self.0 >> 11) as f64 + 0.5) / (1u64 << 53) as f64
    }

    fn normal(&mut self) -> f64 {
        (-2.0 * self.uniform().ln()).sqrt() * (std::f64::consts::TAU * self.uniform()).cos()
    }

    fn poisson(&mut self, mean: f64) -> f64 {
        if mean > 30.0 {
            return (mean + mean.sqrt() * self.normal()).round();
        }
        let mut time = 0.0;
        std::iter::repeat_with(|| self.uniform())
            .take_while(|uniform| {
                time -= uniform.ln();
                time < mean
            })
            .count() as f64
    }
}

/// One run on a machine of any speed within a factor of two, where each function also varies by 4%.
fn run(random: &mut Random, samples: Option<f64>, slowdown: f64) -> Run {
    let speed = 2f64.powf(random.uniform() - 0.5);
    let weight = |place: usize| 1.0 / (place as f64 + 1.0).powf(1.0 + place as f64 / 40.0);
    let whole: f64 = (0..FUNCTIONS).map(weight).sum();
    let cost = |place: usize| {
        let share = weight(place) / whole
            * speed
            * (0.04 * random.normal()).exp()
            * if place == CULPRIT { slowdown } else { 1.0 };
        samples.map_or(share * 1e9, |samples| random.poisson(share * samples))
    };
    let own: Vec<f64> = (0..FUNCTIONS).map(cost).collect();
    Run { inclusive: own.clone(), own }
}

/// The percentages of passes, inconclusive verdicts and failures with `--fail-above 25`.
fn rates(samples: Option<f64>, runs: usize, slowdown: f64) -> [f64; 3] {
    let mut random = Random(1);
    let mut counts = [0.0; 3];
    for _ in 0..TRIALS {
        let sides = [1.0, slowdown]
            .map(|slowdown| (0..runs).map(|_| run(&mut random, samples, slowdown)).collect::<Vec<_>>());
        let count =
            |runs: &Vec<Run>| samples.map_or(f64::INFINITY, |_| runs.iter().flat_map(|run| &run.own).sum());
        let data = Data {
            samples: sides.each_ref().map(count),
            sides,
            is_speed: true,
            has_inclusive: true,
            is_waiting: vec![false; FUNCTIONS],
            edges: Vec::new(),
        };
        counts[judge(&data, &Gate { fail_above: Some(0.25), fail_total_above: None, min_share: 0.05 }).verdict
            as usize] += 100.0 / TRIALS as f64;
    }
    counts
}

#[test]
fn false_alarms_are_rare_and_a_doubling_is_found() {
    println!(
        "| Profiler | Runs a side | Unchanged | 1.5 times as slow | Twice as slow |\n|---|--:|--:|--:|--:|"
    );
    for (samples, runs, least_found) in [
        (None, 1, 99.0),
        (None, 5, 99.0),
        (Some(10_000.0), 1, 99.0),
        (Some(2_000.0), 1, 90.0),
        (Some(500.0), 1, 40.0),
        (Some(500.0), 5, 80.0),
        (Some(50.0), 1, 0.0),
    ] {
        let [unchanged, slower, doubled] = [1.0, 1.5, 2.0].map(|slowdown| rates(samples, runs, slowdown));
        let cells = [unchanged, slower, doubled]
            .map(|[pass, unsure, fail]| format!("{pass:.1} / {unsure:.1} / {fail:.1}"));
        println!(
            "| {} | {runs} | {} |",
            samples.map_or("tracing".into(), |samples| format!("{samples} samples")),
            cells.join(" | ")
        );
        assert!(unchanged[2] <= 1.0, "false alarms: {unchanged:?}");
        assert!(doubled[2] >= least_found && doubled[0] <= 5.0, "a doubling: {doubled:?}");
    }
}
