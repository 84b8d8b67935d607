//! Overlays, repairs, buffers and separations agree with containment and with distance.

mod common;

use approx::abs_diff_eq;
use geo::CoordsIter;
use geo_types::{Coord, Geometry, LineString, MultiPolygon, Polygon};
use geoprefix_core::shape::edit::{buffer, convex_hull};
use geoprefix_core::shape::overlay::{Union, difference, intersection, make_valid};
use geoprefix_core::shape::{Prepared, Route, Shape, measure, validity::first_defect};
use geoprefix_core::{Key, Region};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;

fn shape(geometry: impl Into<Geometry>) -> Shape {
    Shape::new(geometry.into()).unwrap()
}

fn valid(shape: geoprefix_core::Result<Shape>) -> Shape {
    let shape = shape.unwrap();
    assert_eq!(first_defect(&shape), None, "{shape}");
    shape
}

fn area(shape: &Shape) -> f64 {
    measure::area(shape).unwrap()
}

fn union(a: &Shape, b: &Shape) -> Shape {
    let mut union = Union::default();
    [a, b].into_iter().for_each(|shape| union.add(shape.clone()).unwrap());
    valid(union.finish())
}

/// A grid of 8 by 8, on which paths often touch, cross and run along each other.
#[derive(Clone, Copy, Debug)]
struct Grid {
    corner: Coord,
    spacing: f64,
}

/// Steps on the grid, and degrees by which the vertex misses that place.
type Vertex = (u8, u8, f64, f64);

impl Grid {
    fn place(self, x: f64, y: f64) -> Coord {
        self.corner + Coord { x, y } * self.spacing
    }

    fn path(self, vertices: &[Vertex]) -> LineString {
        let vertex = |&(x, y, east, north): &Vertex| {
            let place = self.place(x.into(), y.into());
            Coord { x: place.x + east, y: (place.y + north).clamp(-90.0, 90.0) }
        };
        vertices.iter().map(vertex).collect()
    }

    /// They are mostly invalid.
    fn polygons(self, polygons: &[Vec<Vec<Vertex>>]) -> Shape {
        let polygon = |rings: &Vec<Vec<Vertex>>| {
            Polygon::new(self.path(&rings[0]), rings[1..].iter().map(|r| self.path(r)).collect())
        };
        shape(MultiPolygon(polygons.iter().map(polygon).collect()))
    }

    /// Keys all over it that are over a centimetre from each shape's edges.
    fn probes(self, shapes: [&Shape; 2]) -> Vec<Key> {
        let edges = shapes.map(|shape| Prepared::new(&shape.clone().into_boundary()));
        let steps = (0..12).flat_map(|x| (0..12).map(move |y| (f64::from(x), f64::from(y))));
        let keys =
            steps.map(|(x, y)| self.place(0.13 + 0.7 * x, 0.29 + 0.7 * y).try_into().unwrap());
        keys.filter(|&key| edges.iter().all(|e| e.distance_to(key).is_none_or(|m| m > 0.01)))
            .collect()
    }
}

fn grid() -> impl Strategy<Value = Grid> {
    let spacing = select(vec![1.0, 0.1, 0.0625, 1e-5]);
    let lon = select(vec![0.0, 13.4, 180.0, -180.0]);
    (spacing, lon, select(vec![0.0, 52.5, 90.0, -90.0])).prop_map(|(spacing, lon, lat)| {
        let y = f64::clamp(lat - 4.0 * spacing, -90.0, 90.0 - 8.0 * spacing);
        Grid { corner: Coord { x: lon - 4.0 * spacing, y }, spacing }
    })
}

fn path(vertices: std::ops::Range<usize>) -> impl Strategy<Value = Vec<Vertex>> {
    let sliver =
        (-16..-7, -1.0..1.0).prop_map(|(power, share): (i32, f64)| share * 10f64.powi(power));
    let miss = || prop_oneof![3 => Just(0.0), 1 => sliver.clone()];
    vec((0..=8u8, 0..=8u8, miss(), miss()), vertices)
}

fn polygons() -> impl Strategy<Value = Vec<Vec<Vec<Vertex>>>> {
    vec(vec(path(3..7), 1..3), 1..3)
}

/// A path that starts at an awkward place, and whose edges are about so many metres long.
fn wandering(start: Key, meters: f64, steps: &[(f64, f64)]) -> LineString {
    let (mut key, mut path) = (start, vec![start.position()]);
    for &(bearing, share) in steps {
        key = common::travel(key, bearing, share * meters);
        let (last, next) = (path[path.len() - 1], key.position());
        path.push(Coord { x: next.x + 360.0 * ((last.x - next.x) / 360.0).round(), ..next });
    }
    path.retain(|vertex| vertex.x.abs() <= 540.0);
    LineString(path)
}

fn steps(count: std::ops::Range<usize>) -> impl Strategy<Value = Vec<(f64, f64)>> {
    let bearing = prop_oneof![0.0..360.0, (0..4).prop_map(|quarter| f64::from(quarter) * 90.0)];
    vec((bearing, prop_oneof![0.0..1.0, 0.0..0.01]), count)
}

fn point_line_or_polygon(path: LineString, is_closed: bool) -> Shape {
    match path.0.len() {
        1 => shape(geo_types::Point(path[0])),
        3.. if is_closed => shape(Polygon::new(path, Vec::new())),
        _ => shape(path),
    }
}

fn powers_of_ten(exponents: std::ops::Range<f64>) -> impl Strategy<Value = f64> {
    exponents.prop_map(|exponent| 10f64.powf(exponent))
}

proptest! {
    #![proptest_config(common::config())]

    #[test]
    fn overlays_are_valid_add_up_and_agree_with_containment(
        grid in grid(), a in polygons(), b in polygons(),
    ) {
        let (a, b) = (grid.polygons(&a), grid.polygons(&b));
        let results = [
            union(&a, &b),
            valid(intersection(a.clone(), &b)),
            valid(difference(a.clone(), &b)),
            valid(make_valid(a.clone())),
            valid(make_valid(b.clone())),
        ];
        let [either, both, only_a, all_a, all_b] = results.each_ref().map(area);
        // A vertex up to a centimetre past ±180 is read as on the antimeridian.
        let seam = if grid.corner.x.abs() > 170.0 { 0.011 * 8.0 * 111e3 } else { 1e-3 };
        let epsilon = 1e-6 * either + seam * grid.spacing;
        prop_assert!(abs_diff_eq!(either + both, all_a + all_b, epsilon = epsilon));
        prop_assert!(abs_diff_eq!(only_a + both, all_a, epsilon = epsilon));

        let (results, inputs) = (results.each_ref().map(Prepared::new), [&a, &b].map(Prepared::new));
        for key in grid.probes([&a, &b]) {
            let [a, b] = inputs.each_ref().map(|shape| shape.contains(key));
            let found = results.each_ref().map(|shape| shape.contains(key));
            prop_assert_eq!(found, [a || b, a && b, a && !b, a, b], "{}", key);
        }
    }

    #[test]
    fn a_line_is_divided_between_a_zone_and_the_rest(
        grid in grid(), line in path(2..7), zone in polygons(),
    ) {
        let (line, zone) = (shape(grid.path(&line)), grid.polygons(&zone));
        let inside = valid(intersection(line.clone(), &zone));
        let outside = valid(difference(line.clone(), &zone));
        if measure::length(&line) == 0.0 {
            let kept = [&inside, &outside].map(|part| measure::points(part).unwrap().len());
            prop_assert!(kept[0] + kept[1] > 0);
            return Ok(());
        }
        let lengths = measure::length(&inside) + measure::length(&outside);
        prop_assert!(abs_diff_eq!(lengths, measure::length(&line), epsilon = 1e-3));

        let (border, zone) = (Prepared::new(&zone.clone().into_boundary()), Prepared::new(&zone));
        for (part, is_inside) in [(inside, true), (outside, false)] {
            let (route, length) = (Route::new(&part).unwrap(), measure::length(&part));
            let along = (0..=20).map(|i| route.interpolate(length * f64::from(i) / 20.0).unwrap());
            for key in along.flatten().filter(|&key| border.distance_to(key).unwrap() > 0.02) {
                prop_assert_eq!(zone.contains(key), is_inside, "{}", key);
            }
        }
    }

    #[test]
    fn a_buffer_ends_within_a_hundredth_of_its_distance(
        start in common::key(),
        (meters, scale) in (powers_of_ten(0.5..7.0), powers_of_ten(-1.0..2.0)),
        (steps, is_closed, is_shrunk) in (steps(0..6), any::<bool>(), any::<bool>()),
        offsets in common::offsets(),
    ) {
        let path = wandering(start, (scale * meters).min(3e6), &steps);
        let given = point_line_or_polygon(path, is_closed);
        let result = valid(buffer(given.clone(), if is_shrunk { -meters } else { meters }));
        let rim = measure::points(&result).unwrap();
        let centers = [measure::points(&given).unwrap(), rim].concat();
        let nearby = |(number, &(bearing, factor)): (usize, &(f64, f64))| {
            let share = if number % 2 == 0 { factor } else { 0.02 * factor };
            common::travel(centers[number * 7 % centers.len()], bearing, share * meters)
        };

        let world: Shape = "POLYGON((-180 -90, 180 -90, 180 90, -180 90))".parse().unwrap();
        let has_area = measure::type_name(&given) == "Polygon";
        let from = if is_shrunk && has_area { valid(difference(world, &given)) } else { given };
        let (from, result) = (Prepared::new(&from), Prepared::new(&result));
        for key in offsets.iter().enumerate().map(nearby) {
            let share = from.distance_to(key).unwrap() / meters;
            let expected = if is_shrunk { has_area && share > 1.0 } else { share < 1.0 };
            prop_assert!(result.contains(key) == expected || (share - 1.0).abs() < 0.01, "{key} {share}");
        }
    }

    /// Its corners are at different distances, so the outline seldom crosses itself.
    #[test]
    fn a_ragged_polygon_grows_by_its_distance(
        center in common::key(),
        (meters, scale) in (powers_of_ten(0.5..5.5), powers_of_ten(-0.7..0.9)),
        shares in vec(0.05..1.0, 3..16),
        offsets in common::offsets(),
    ) {
        let (size, turn) = ((scale * meters).min(1e6), 360.0 / shares.len() as f64);
        let corner = |(share, i): (&f64, u32)| {
            let at = common::travel(center, turn * f64::from(i), share * size).position();
            Coord { x: at.x + 360.0 * ((center.position().x - at.x) / 360.0).round(), ..at }
        };
        let given = shape(Polygon::new(shares.iter().zip(0..).map(corner).collect(), Vec::new()));
        let result = valid(buffer(given.clone(), meters));
        let corners = measure::points(&given).unwrap();
        let (given, result) = (Prepared::new(&given), Prepared::new(&result));
        for (&corner, &(bearing, factor)) in corners.iter().cycle().zip(offsets.iter().cycle()).take(150) {
            let key = common::travel(corner, bearing, factor * meters);
            let share = given.distance_to(key).unwrap() / meters;
            prop_assert!(result.contains(key) == (share < 1.0) || (share - 1.0).abs() < 0.01, "{key} {share}");
        }
    }

    /// The shapes are two degrees wide, so that cutting them rounds nothing.
    #[test]
    fn shapes_touch_and_overlap_at_the_antimeridian_as_they_do_elsewhere(
        pairs in vec([(vec((-1..=1, 0..4), 1..5), any::<bool>()), (vec((-1..=1, 0..4), 1..5), any::<bool>())], 30),
        lon in select(vec![180, -180]),
    ) {
        for pair in pairs {
            let at = |lon: i32| pair.each_ref().map(|(vertices, is_closed)| {
                let path = vertices.iter().map(|&(x, y)| (f64::from(lon + x), f64::from(y)));
                point_line_or_polygon(path.collect(), *is_closed)
            });
            let relation = |shapes: [Shape; 2]| {
                let [a, b] = shapes.each_ref().map(Prepared::new);
                (a.touches(&b), a.overlaps(&b))
            };
            if at(20).iter().all(|shape| first_defect(shape).is_none()) {
                prop_assert_eq!(relation(at(lon)), relation(at(20)), "{} {}", &at(lon)[0], &at(lon)[1]);
            }
        }
    }

    #[test]
    fn a_separation_is_the_least_of_the_distances_from_each_place(
        start in common::key(),
        (meters, bearing, scale) in (powers_of_ten(0.0..7.2), 0.0..360.0, powers_of_ten(-2.0..0.5)),
        steps in [steps(1..4), steps(1..4)],
    ) {
        let starts = [start, common::travel(start, bearing, meters)];
        let paths = [0, 1].map(|i| wandering(starts[i], (scale * meters).min(3e6), &steps[i]));
        let [a, b] = paths.each_ref().map(|path| Prepared::new(&point_line_or_polygon(path.clone(), false)));
        let found = a.separation(&b).unwrap();
        prop_assert_eq!(b.separation(&a), Some(found));
        prop_assert!(a.is_near(&b, found) && !a.is_near(&b, found.next_down()));

        // Each edge is sampled, and then ever more finely round its best sample.
        let least_along = |edge: geo_types::Line, other: &Prepared| {
            let distance = |t: f64| {
                other.distance_to((edge.start + edge.delta() * t).try_into().unwrap()).unwrap()
            };
            let (mut best, mut step) = (0.5, 1.0 / 32.0);
            for _ in 0..9 {
                let samples = (-16..=16).map(|i| f64::clamp(best + step * f64::from(i), 0.0, 1.0));
                best = samples.map(|t| (t, distance(t))).min_by(|a, b| a.1.total_cmp(&b.1)).unwrap().0;
                step /= 16.0;
            }
            distance(best)
        };
        let edges = [(&paths[0], &b), (&paths[1], &a)].into_iter();
        let each = edges.flat_map(|(path, other)| path.lines().map(|edge| least_along(edge, other)));
        // Keys are a centimetre apart.
        prop_assert!(abs_diff_eq!(found, each.fold(f64::MAX, f64::min), epsilon = 0.015));
    }

    #[test]
    fn a_substring_is_as_long_as_its_ends_are_apart(
        start in common::key(),
        (meters, steps) in (powers_of_ten(0.0..6.8), steps(1..6)),
        shares in [-0.2..1.2f64, -0.2..1.2],
    ) {
        let line = shape(wandering(start, meters, &steps));
        let (route, length) = (Route::new(&line).unwrap(), measure::length(&line));
        let [from, to] = [shares[0].min(shares[1]), shares[0].max(shares[1])].map(|s| s * length);
        let stretch = valid(route.substring(from, to));
        let expected = to.clamp(0.0, length) - from.clamp(0.0, length);
        let epsilon = if start.position().x.abs() > 179.0 { 0.025 } else { 1e-3 };
        prop_assert!(abs_diff_eq!(measure::length(&stretch), expected, epsilon = epsilon));

        let (ends, place) = (measure::points(&stretch).unwrap(), route.interpolate(to).unwrap());
        prop_assert_eq!(ends.last().copied(), place);
        // A line may pass a place twice, so it is the place that must come back.
        let again = route.interpolate(route.locate(place.unwrap()).unwrap()).unwrap();
        prop_assert!(geoprefix_core::region::geodesy::distance(place.unwrap(), again.unwrap()) < 0.03);
    }

    #[test]
    fn a_hull_is_valid_and_covers_its_shape(grid in grid(), line in path(2..12)) {
        let path = grid.path(&line);
        let hull = valid(convex_hull(&shape(path.clone())));
        prop_assert!(measure::points(&hull).unwrap().len() <= path.coords_count() + 1);
        let hull = Prepared::new(&hull);
        for vertex in path {
            prop_assert!(hull.distance_to(vertex.try_into().unwrap()).unwrap() < 0.02);
        }
    }
}
