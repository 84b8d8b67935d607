-- Statistics for columns of shapes and circles: the usual ones, and a sample of bounding boxes.

CREATE FUNCTION zshape_analyze(internal) RETURNS boolean
    STRICT LANGUAGE c AS 'MODULE_PATHNAME', 'zshape_analyze_wrapper';
COMMENT ON FUNCTION zshape_analyze(internal) IS 'gathers a sample of bounding boxes for zshape';
ALTER TYPE zshape SET (ANALYZE = zshape_analyze);

CREATE FUNCTION zcircle_analyze(internal) RETURNS boolean
    STRICT LANGUAGE c AS 'MODULE_PATHNAME', 'zcircle_analyze_wrapper';
COMMENT ON FUNCTION zcircle_analyze(internal) IS 'gathers a sample of bounding boxes for zcircle';
ALTER TYPE zcircle SET (ANALYZE = zcircle_analyze);
