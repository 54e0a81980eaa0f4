//! What chooses among events: filters, and patterns of types. An input is the condition on a line,
//! and then what it is applied to.

use std::cmp::Ordering;

use serde_json::{Value, json};
use surehook_types::message::Event;
use surehook_types::name::EventTypeName;

use super::{Property, event, split_once, text};
use crate::model::endpoint::{EventTypePattern, Filter, FilterInput};

properties![
    a_filter_explains_each_miss_and_ignores_a_payloads_layout,
    a_value_equals_itself_and_nothing_more,
    numbers_compare_as_their_values_do,
    a_pattern_matches_what_backtracking_matches,
];

fn matches(filter: &Filter, payload: &[u8]) -> bool {
    let event = Event {
        key: "order-1".parse().ok(),
        tags: vec!["vip".parse().unwrap(), "eu".parse().unwrap()],
        ..event(payload)
    };
    let input = FilterInput::new(&event);
    let matches = filter.matches(&input);
    assert_eq!(filter.miss(&input).is_none(), matches);
    matches
}

/// `Value` rounds these, and a filter does not.
fn has_float(json: &Value) -> bool {
    match json {
        Value::Array(items) => items.iter().any(has_float),
        Value::Object(members) => members.values().any(has_float),
        _ => json.is_f64(),
    }
}

fn a_filter_explains_each_miss_and_ignores_a_payloads_layout() -> Property {
    let samples = [
        r#"{"payload":{"a":{"$gt":1,"$lte":9},"b":{"$in":["x",null,2]}}}
           {"a":5,"b":["y","\u0078"],"a":7}"#,
        r#"{"$or":[{"tags":"vip"},{"key":{"$startsWith":"o"}}],"eventType":{"$endsWith":"d"}}
           text"#,
        r#"{"payload":{"$not":{"$$ref":{"$exist":true}},"lines":{"sku":"A","n":{"$neq":2}}}}
           {"lines":[{"sku":"A","n":2},{"sku":"A","n":[3]}],"$ref":null}"#,
        r#"{"$and":[{"payload":{"$eq":[1,{"a":true}]}},{"headers":{"content-type":{"$nin":[]}}}]}
           [1,{"a":true}]"#,
    ];
    Property::new(&samples, |input| {
        let (filter, payload) = split_once(input, b'\n')?;
        let json: Value = serde_json::from_slice(filter).ok()?;
        let filter = Filter::new(json.clone()).ok()?;
        let is_match = matches(&filter, payload);
        if !has_float(&json) {
            assert_eq!(serde_json::from_value::<Filter>(json!(filter)).unwrap(), filter);
        }
        if let Ok(payload) = serde_json::from_slice::<Value>(payload)
            && !has_float(&payload)
        {
            assert_eq!(matches(&filter, format!("{payload:#}").as_bytes()), is_match);
        }
        Some(())
    })
}

fn a_value_equals_itself_and_nothing_more() -> Property {
    let samples = [r#"{"a":[1,-2.5e3,"\u00e9\ud834\udd1e",null],"$b":{"":true}}"#, "[[],{}]"];
    Property::new(&samples, |input| {
        let value: Value = serde_json::from_slice(input).ok()?;
        let equals = Filter::new(json!({"payload": {"$eq": value}})).ok()?;
        assert!(matches(&equals, value.to_string().as_bytes()));
        assert!(matches(&equals, input) || has_float(&value));
        assert!(matches(&equals, json!([0, value]).to_string().as_bytes()));
        assert!(!matches(&equals, json!({"a": value}).to_string().as_bytes()));
        Some(())
    })
}

fn numbers_compare_as_their_values_do() -> Property {
    let samples = ["9007199254740993\n9007199254740992", "-0.5\n-50E-2", "100\n0.0012e+5", "0\n-0"];
    Property::new(&samples, |input| {
        let (bound, number) = text(input)?.split_once('\n')?;
        let bound: serde_json::Number = bound.parse().ok()?;
        serde_json::from_str::<&serde_json::value::RawValue>(number).ok()?;
        let rounded = number.parse::<f64>().ok()?.partial_cmp(&bound.as_f64()?)?;

        let mut found = Vec::new();
        for (operator, order) in
            [("$lt", Ordering::Less), ("$eq", Ordering::Equal), ("$gt", Ordering::Greater)]
        {
            let filter = Filter::new(json!({"payload": {operator: bound}})).ok()?;
            found.extend(matches(&filter, number.as_bytes()).then_some(order));
        }
        match (number.parse::<i128>(), bound.as_i128()) {
            (Ok(number), Some(bound)) => assert_eq!(found, [number.cmp(&bound)]),
            // Rounding can make two numbers equal, and never changes their order.
            _ if rounded.is_eq() => assert_eq!(found.len(), 1),
            _ => assert_eq!(found, [rounded]),
        }
        Some(())
    })
}

fn a_pattern_matches_what_backtracking_matches() -> Property {
    Property::new(&["order.*\norder.paid", "*a*ab*b\naabab", "a/b\na/b"], |input| {
        let (written, name) = text(input)?.split_once('\n')?;
        let pattern: EventTypePattern = written.parse().ok()?;
        let name: EventTypeName = name.parse().ok()?;
        assert_eq!(pattern.to_string(), written);

        // The lengths of the name's beginnings that the pattern matches so far.
        let mut ends = vec![0];
        for sign in written.bytes() {
            if sign == b'*' {
                ends = ends.first().map_or(Vec::new(), |&first| (first..=name.len()).collect());
            } else {
                ends.retain(|&end| name.as_bytes().get(end) == Some(&sign));
                ends.iter_mut().for_each(|end| *end += 1);
            }
        }
        assert_eq!(pattern.matches(&name), ends.contains(&name.len()));
        Some(())
    })
}
