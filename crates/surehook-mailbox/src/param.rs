use std::time::SystemTime;

use tokio_postgres::Row;
use tokio_postgres::types::{ToSql, Type};

use crate::Timestamp;

/// A value for a statement, which knows its SQL type.
///
/// That saves preparing the statement, which PgBouncer's transaction mode may not allow. For any
/// other type, pass a pair such as `&(id, Type::UUID)`, or cast in the statement: `$1::text::jsonb`.
pub trait Param: Sync {
    /// The value, and the SQL type to declare for it.
    fn typed(&self) -> (&(dyn ToSql + Sync), Type);
}

macro_rules! params {
    ($($rust:ty => $one:ident, $array:ident;)*) => {$(
        params!(@ $one: $rust, &$rust, Option<$rust>);
        params!(@ $array: Vec<$rust>, &[$rust], Option<Vec<$rust>>);
    )*};
    (@ $sql:ident: $($rust:ty),*) => {$(
        impl Param for $rust {
            fn typed(&self) -> (&(dyn ToSql + Sync), Type) {
                (self, Type::$sql)
            }
        }
    )*};
}

params! {
    bool => BOOL, BOOL_ARRAY;
    i16 => INT2, INT2_ARRAY;
    i32 => INT4, INT4_ARRAY;
    i64 => INT8, INT8_ARRAY;
    f32 => FLOAT4, FLOAT4_ARRAY;
    f64 => FLOAT8, FLOAT8_ARRAY;
    &str => TEXT, TEXT_ARRAY;
    String => TEXT, TEXT_ARRAY;
    &[u8] => BYTEA, BYTEA_ARRAY;
    Vec<u8> => BYTEA, BYTEA_ARRAY;
    SystemTime => TIMESTAMPTZ, TIMESTAMPTZ_ARRAY;
}

impl<T: ToSql + Sync> Param for (T, Type) {
    fn typed(&self) -> (&(dyn ToSql + Sync), Type) {
        (&self.0, self.1.clone())
    }
}

pub(crate) fn typed<'a>(params: &[&'a dyn Param]) -> Vec<(&'a (dyn ToSql + Sync), Type)> {
    params.iter().map(|param| param.typed()).collect()
}

/// One value of each item, as an array of this SQL type.
pub(crate) fn array<'a, Item, Value>(
    items: &'a [Item],
    sql_type: Type,
    value: impl Fn(&'a Item) -> Value,
) -> (Vec<Value>, Type) {
    (items.iter().map(value).collect(), sql_type)
}

pub(crate) fn system_time(time: Timestamp) -> SystemTime {
    SystemTime::UNIX_EPOCH + (time - Timestamp::MIN)
}

/// Reads a `timestamptz` column that may be null.
pub(crate) fn instant(row: &Row, column: &str) -> Option<Timestamp> {
    row.get::<_, Option<SystemTime>>(column).map(Into::into)
}
