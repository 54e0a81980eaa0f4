-- A row for each object in a PostgreSQL database's own schemas: its name, and its definition.
SET search_path = '';
WITH own AS (
    SELECT oid, nspname FROM pg_namespace WHERE nspname !~ '^(pg_|information_schema$)'
), relations AS (
    SELECT c.*, c.oid::regclass AS name FROM pg_class c JOIN own ON own.oid = c.relnamespace
)
SELECT 'relation ' || name,
       concat_ws(E'\n', relkind, relpersistence, relreplident, relrowsecurity, reloptions,
                 pg_get_viewdef(oid))
FROM relations WHERE relkind NOT IN ('i', 'I', 'S')
UNION ALL
-- A column's position counts, since SQL may insert values without naming their columns.
SELECT format('column %s.%I', name, attname),
       concat_ws(E'\n', 'position ' || rank() OVER (PARTITION BY attrelid ORDER BY attnum),
                 format_type(atttypid, atttypmod), 'collation ' || attcollation::regcollation,
                 'not null ' || attnotnull, 'default ' || pg_get_expr(adbin, adrelid),
                 'identity ' || attidentity::text, 'generated ' || attgenerated::text,
                 'storage ' || attstorage::text, 'statistics ' || attstattarget)
FROM relations r
JOIN pg_attribute ON attrelid = r.oid AND attnum > 0 AND NOT attisdropped
LEFT JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum)
WHERE relkind NOT IN ('i', 'I', 'S')
UNION ALL
SELECT 'index ' || name, concat_ws(E'\n', pg_get_indexdef(r.oid), 'valid ' || indisvalid)
FROM relations r JOIN pg_index ON indexrelid = r.oid
UNION ALL
SELECT 'sequence ' || name,
       concat_ws(' ', seqtypid::regtype, seqstart, seqincrement, seqmin, seqmax, seqcache, seqcycle)
FROM relations r JOIN pg_sequence ON seqrelid = r.oid
UNION ALL
SELECT format('constraint %I of %s', conname,
              CASE conrelid WHEN 0 THEN contypid::regtype::text ELSE conrelid::regclass::text END),
       pg_get_constraintdef(c.oid)
FROM pg_constraint c JOIN own ON own.oid = connamespace
UNION ALL
SELECT format('trigger %I of %s', tgname, name), concat_ws(E'\n', pg_get_triggerdef(t.oid), tgenabled)
FROM relations r JOIN pg_trigger t ON tgrelid = r.oid AND NOT tgisinternal
UNION ALL
-- A recorded dump has lost its empty lines and unindented comments, within bodies too.
SELECT 'function ' || p.oid::regprocedure,
       regexp_replace(pg_get_functiondef(p.oid), '^(--.*)?\n', '', 'gn')
FROM pg_proc p JOIN own ON own.oid = pronamespace
UNION ALL
SELECT 'type ' || t.oid::regtype,
       concat_ws(E'\n', format_type(typbasetype, typtypmod), typnotnull, typdefault,
                 ARRAY(SELECT enumlabel FROM pg_enum WHERE enumtypid = t.oid ORDER BY enumsortorder))
FROM pg_type t JOIN own ON own.oid = typnamespace WHERE typtype IN ('d', 'e')
