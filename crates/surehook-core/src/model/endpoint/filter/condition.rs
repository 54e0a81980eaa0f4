//! What each condition means.

use std::cmp::Ordering;

use super::json::{Node, Scalar};

/// One object of a filter, or a plain value. All of its parts must hold.
#[derive(Debug, Default)]
pub(super) struct Condition {
    /// In an array, these must all hold for the same item.
    pub fields: Vec<(String, Condition)>,
    pub operators: Vec<(&'static str, Operator)>,
    /// The start of its JSON, for explanations.
    pub shown: String,
}

/// The name of the operator that a plain value stands for.
pub(super) const PLAIN: &str = "";

#[derive(Debug)]
pub(super) struct Operator {
    pub test: Test,
    /// The start of its operand's JSON, for explanations.
    pub shown: String,
}

#[derive(Debug)]
pub(super) enum Test {
    /// The value passes, or one of its items does.
    Is(ValueTest),
    /// Neither the value nor any of its items passes.
    IsNot(ValueTest),
    Exists(bool),
    And(Vec<Condition>),
    Or(Vec<Condition>),
    Not(Box<Condition>),
}

#[derive(Debug)]
pub(super) enum ValueTest {
    Equals(Literal),
    /// The values are sorted, for a binary search.
    OneOf(Vec<Scalar>),
    Compares(fn(Ordering) -> bool, Scalar),
    StartsWith(String),
    EndsWith(String),
}

#[derive(Debug)]
pub(super) enum Literal {
    Scalar(Scalar),
    Array(Vec<Literal>),
    Object(Vec<(String, Literal)>),
}

/// A condition that does not hold.
pub(super) struct Unmet<'a> {
    pub path: String,
    pub wanted: &'a str,
    pub is_missing: bool,
}

impl Condition {
    /// `node` is absent for a field that is missing.
    pub fn holds(&self, node: Option<&Node<'_>>) -> bool {
        self.operators.iter().all(|(_, operator)| operator.test.holds(node))
            && self.fields_hold(node)
    }

    fn fields_hold(&self, node: Option<&Node<'_>>) -> bool {
        let hold_in = |parent: Option<&Node<'_>>| {
            let mut fields = self.fields.iter();
            fields.all(|(name, field)| field.holds(parent.and_then(|parent| parent.field(name))))
        };
        match node {
            _ if self.fields.is_empty() => node.is_some() || !self.operators.is_empty(),
            Some(array) if array.array_length().is_some() => {
                array.items().any(|item| hold_in(Some(&item)))
            }
            _ => hold_in(node),
        }
    }

    /// The innermost condition that is alone enough to fail this one, whose own path is `path`.
    pub fn unmet(&self, node: Option<&Node<'_>>, path: &str) -> Option<Unmet<'_>> {
        let is_missing = node.is_none();
        if let Some((name, operator)) = self.operators.iter().find(|(_, it)| !it.test.holds(node)) {
            let path = if *name == PLAIN { path.to_owned() } else { format!("{path}.{name}") };
            let Test::And(all) = &operator.test else {
                return Some(Unmet { path, wanted: &operator.shown, is_missing });
            };
            let mut parts = all.iter().enumerate();
            return parts.find_map(|(index, part)| part.unmet(node, &format!("{path}[{index}]")));
        }
        if self.fields_hold(node) {
            return None;
        }
        // Each item of an array may fail for another reason.
        if self.fields.is_empty() || node.is_some_and(|node| node.array_length().is_some()) {
            return Some(Unmet { path: path.to_owned(), wanted: &self.shown, is_missing });
        }
        self.fields.iter().find_map(|(name, field)| {
            field.unmet(node.and_then(|node| node.field(name)), &format!("{path}.{name}"))
        })
    }
}

impl Test {
    fn holds(&self, node: Option<&Node<'_>>) -> bool {
        match self {
            Self::Is(test) => node.is_some_and(|node| test.finds(node)),
            Self::IsNot(test) => node.is_some_and(|node| !test.finds(node)),
            Self::Exists(wanted) => node.is_some() == *wanted,
            Self::And(all) => all.iter().all(|part| part.holds(node)),
            Self::Or(any) => any.iter().any(|part| part.holds(node)),
            Self::Not(inner) => node.is_some() && !inner.holds(node),
        }
    }
}

impl ValueTest {
    fn finds(&self, node: &Node<'_>) -> bool {
        self.passes(node) || node.items().any(|item| self.passes(&item))
    }

    fn passes(&self, node: &Node<'_>) -> bool {
        match (self, node) {
            (Self::Equals(literal), _) => literal.equals(node),
            (Self::OneOf(all), Node::Scalar(value)) => all.binary_search(value).is_ok(),
            (Self::Compares(accepts, bound), Node::Scalar(value)) => {
                value.compare(bound).is_some_and(accepts)
            }
            (Self::StartsWith(start), Node::Scalar(Scalar::Text(text))) => {
                text.starts_with(start.as_bytes())
            }
            (Self::EndsWith(end), Node::Scalar(Scalar::Text(text))) => {
                text.ends_with(end.as_bytes())
            }
            _ => false,
        }
    }
}

impl Literal {
    fn equals(&self, node: &Node<'_>) -> bool {
        match (self, node) {
            (Self::Scalar(own), Node::Scalar(value)) => own == value,
            (Self::Array(own), _) => {
                node.array_length() == Some(own.len())
                    && own.iter().zip(node.items()).all(|(own, item)| own.equals(&item))
            }
            (Self::Object(own), Node::Object(members)) => {
                own.len() == members.len()
                    && own
                        .iter()
                        .all(|(name, own)| node.field(name).is_some_and(|it| own.equals(it)))
            }
            _ => false,
        }
    }
}
