//! Values in PostgreSQL's binary format.

use bytes::{Bytes, BytesMut};
use tokio_postgres::types::{FromSql, IsNull, ToSql, Type, to_sql_checked};

use crate::sql::{Value, ValueKind};

type WireResult<T> = Result<T, Box<dyn std::error::Error + Sync + Send>>;

/// The type of one value, and of an array of them.
pub(super) fn types(kind: ValueKind) -> (Type, Type) {
    match kind {
        ValueKind::Bool => (Type::BOOL, Type::BOOL_ARRAY),
        ValueKind::Int => (Type::INT8, Type::INT8_ARRAY),
        ValueKind::Text => (Type::TEXT, Type::TEXT_ARRAY),
        ValueKind::Blob => (Type::BYTEA, Type::BYTEA_ARRAY),
        ValueKind::Id => (Type::UUID, Type::UUID_ARRAY),
    }
}

/// The kind of a column, by the name of its type.
pub(crate) fn kind_of(type_name: &str) -> Option<ValueKind> {
    let kinds = [ValueKind::Bool, ValueKind::Int, ValueKind::Text, ValueKind::Blob, ValueKind::Id];
    kinds.into_iter().find(|&kind| types(kind).0.name() == type_name)
}

impl ToSql for Value {
    fn to_sql(&self, _: &Type, out: &mut BytesMut) -> WireResult<IsNull> {
        match self {
            Self::Null(_) => return Ok(IsNull::Yes),
            Self::Bool(flag) => out.extend_from_slice(&[u8::from(*flag)]),
            Self::Int(number) => out.extend_from_slice(&number.to_be_bytes()),
            Self::Text(text) => out.extend_from_slice(text.as_bytes()),
            Self::Blob(bytes) => out.extend_from_slice(bytes),
            Self::Id(bytes) => out.extend_from_slice(bytes),
        }
        Ok(IsNull::No)
    }

    fn accepts(_: &Type) -> bool {
        true
    }

    to_sql_checked!();
}

impl FromSql<'_> for Value {
    fn from_sql(of: &Type, raw: &[u8]) -> WireResult<Self> {
        Ok(match *of {
            Type::BOOL => Self::Bool(bool::from_sql(of, raw)?),
            Type::INT8 => Self::Int(i64::from_sql(of, raw)?),
            Type::TEXT | Type::NAME => Self::Text(String::from_sql(of, raw)?),
            Type::BYTEA => Self::Blob(Bytes::copy_from_slice(raw)),
            Type::UUID => Self::Id(raw.try_into()?),
            _ => return Err(format!("unexpected column type {of}").into()),
        })
    }

    fn from_sql_null(of: &Type) -> WireResult<Self> {
        Ok(Self::Null(kind_of(of.name()).unwrap_or(ValueKind::Int)))
    }

    fn accepts(_: &Type) -> bool {
        true
    }
}
