-- Statistics for columns of regions: the usual ones, and a sample of bounding boxes.

CREATE FUNCTION zshape_analyze(internal) RETURNS boolean
    STRICT LANGUAGE c AS 'MODULE_PATHNAME', 'zshape_analyze_wrapper';
COMMENT ON FUNCTION zshape_analyze(internal) IS 'gathers a sample of bounding boxes for zshape';
ALTER TYPE zshape SET (ANALYZE = zshape_analyze);

CREATE FUNCTION zcircle_analyze(internal) RETURNS boolean
    STRICT LANGUAGE c AS 'MODULE_PATHNAME', 'zcircle_analyze_wrapper';
COMMENT ON FUNCTION zcircle_analyze(internal) IS 'gathers a sample of bounding boxes for zcircle';
ALTER TYPE zcircle SET (ANALYZE = zcircle_analyze);

CREATE FUNCTION zbox_analyze(internal) RETURNS boolean
    STRICT LANGUAGE c AS 'MODULE_PATHNAME', 'zbox_analyze_wrapper';
COMMENT ON FUNCTION zbox_analyze(internal) IS 'gathers a sample of bounding boxes for zbox';
ALTER TYPE zbox SET (ANALYZE = zbox_analyze);

CREATE FUNCTION zcell_analyze(internal) RETURNS boolean
    STRICT LANGUAGE c AS 'MODULE_PATHNAME', 'zcell_analyze_wrapper';
COMMENT ON FUNCTION zcell_analyze(internal) IS 'gathers a sample of bounding boxes for zcell';
ALTER TYPE zcell SET (ANALYZE = zcell_analyze);
