//! Whether a graph index would pay for itself beside the exact scan of vectors.

use instant_distance::{Builder, Point, Search};
use simsimd::SpatialSimilarity;

use crate::bench::{median, time};

#[derive(Clone)]
struct Vector([i8; 384]);

impl Point for Vector {
    fn distance(&self, other: &Self) -> f32 {
        1e7 - i8::dot(&self.0, &other.0).unwrap_or_default() as f32
    }
}

/// Real embeddings vary in far fewer directions than they have, and so do these.
pub fn run() {
    let mut random = fastrand::Rng::with_seed(1);
    let directions: Vec<[f32; 384]> = (0..32).map(|_| std::array::from_fn(|_| random.f32() - 0.5)).collect();
    let mut vector = || {
        let mix: Vec<_> = directions.iter().map(|direction| (direction, random.f32() - 0.5)).collect();
        let values: [f32; 384] =
            std::array::from_fn(|at| mix.iter().map(|(direction, share)| direction[at] * share).sum());
        let length = values.iter().map(|value| value * value).sum::<f32>().sqrt();
        Vector(values.map(|value| (value / length * 700.0) as i8))
    };
    println!(
        "| Vectors | Exact scan | instant-distance | Its build | Queries to repay one build |\n|---|---|---|---|---|"
    );
    for size in [10_000, 50_000] {
        let (points, queries): (Vec<_>, Vec<_>) =
            ((0..size).map(|_| vector()).collect(), (0..31).map(|_| vector()).collect());
        let exact = median(
            queries
                .iter()
                .map(|query| time(|| points.iter().map(|point| query.distance(point)).fold(f32::MAX, f32::min)).0),
        );
        let (build, (graph, _)) = time(|| Builder::default().seed(1).build_hnsw(points));
        let mut search = Search::default();
        let by_graph = median(queries.iter().map(|query| time(|| graph.search(query, &mut search).count()).0));
        let repaid = if by_graph < exact { format!("{:.0}", build / (exact - by_graph)) } else { "never".to_owned() };
        println!("| {size} | {exact:.2} ms | {by_graph:.2} ms | {:.0} s | {repaid} |", build / 1e3);
    }
}
