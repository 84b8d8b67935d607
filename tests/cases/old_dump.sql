--
-- PostgreSQL database dump
--

-- Dumped from database version 15.18 (Debian 15.18-0+deb12u1)
-- Dumped by pg_dump version 15.18 (Debian 15.18-0+deb12u1)

SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;

--
-- Name: geo; Type: SCHEMA; Schema: -; Owner: -
--

CREATE SCHEMA geo;


--
-- Name: geoprefix; Type: EXTENSION; Schema: -; Owner: -
--

CREATE EXTENSION IF NOT EXISTS geoprefix WITH SCHEMA geo;


--
-- Name: EXTENSION geoprefix; Type: COMMENT; Schema: -; Owner: -
--

COMMENT ON EXTENSION geoprefix IS 'exact, fast location queries on an ordinary B-tree';


SET default_tablespace = '';

SET default_table_access_method = heap;

--
-- Name: answers; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.answers (
    view text,
    ids integer[]
);


--
-- Name: binary_copy; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.binary_copy (
    bytes bytea
);


--
-- Name: zones; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.zones (
    id integer,
    wkt text,
    shape geo.zshape,
    box geo.zbox
);


--
-- Name: crossing; Type: VIEW; Schema: public; Owner: -
--

CREATE VIEW public.crossing AS
 SELECT zones.id
   FROM public.zones
  WHERE (zones.shape OPERATOR(geo.&&) '(175,-18,-175,-10)'::geo.zbox);


--
-- Name: hashed; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.hashed (
    id integer,
    at geo.zkey,
    cell geo.zcell,
    box geo.zbox,
    shape geo.zshape
)
PARTITION BY HASH (at, cell, box, shape);


--
-- Name: hashed_0; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.hashed_0 (
    id integer,
    at geo.zkey,
    cell geo.zcell,
    box geo.zbox,
    shape geo.zshape
);


--
-- Name: hashed_1; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.hashed_1 (
    id integer,
    at geo.zkey,
    cell geo.zcell,
    box geo.zbox,
    shape geo.zshape
);


--
-- Name: spots; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.spots (
    id integer,
    lon double precision,
    lat double precision,
    at geo.zkey,
    cell geo.zcell GENERATED ALWAYS AS (geo.zcell(at, 18)) STORED,
    CONSTRAINT spots_check CHECK ((at OPERATOR(geo.<@) cell))
);


--
-- Name: nearest; Type: VIEW; Schema: public; Owner: -
--

CREATE VIEW public.nearest AS
 SELECT spots.id
   FROM public.spots
  ORDER BY (spots.at OPERATOR(geo.<->) '(13.405,52.52)'::geo.zkey)
 LIMIT 5;


--
-- Name: planar; Type: VIEW; Schema: public; Owner: -
--

CREATE VIEW public.planar AS
 SELECT spots.id
   FROM public.spots
  WHERE geo.zkey_planar_dwithin(point(spots.lon, spots.lat), '(13.4,52.5)'::point, (0.1)::double precision, '(180,90),(-180,-90)'::box);


--
-- Name: polygon; Type: VIEW; Schema: public; Owner: -
--

CREATE VIEW public.polygon AS
 SELECT spots.id
   FROM public.spots
  WHERE (spots.at OPERATOR(geo.<@) '{"type":"Polygon","coordinates":[[[13.0,52.0],[14.0,52.0],[13.0,53.0],[13.0,52.0]]]}'::geo.zshape);


--
-- Name: radius; Type: VIEW; Schema: public; Owner: -
--

CREATE VIEW public.radius AS
 SELECT spots.id
   FROM public.spots
  WHERE geo.zkey_dwithin(spots.at, '(180,-16.5)'::geo.zkey, ('20000'::numeric)::double precision);


--
-- Name: ranged; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.ranged (
    id integer,
    at geo.zkey
)
PARTITION BY RANGE (at);


--
-- Name: ranged_0; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.ranged_0 (
    id integer,
    at geo.zkey
);


--
-- Name: ranged_1; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.ranged_1 (
    id integer,
    at geo.zkey
);


--
-- Name: same_cell; Type: VIEW; Schema: public; Owner: -
--

CREATE VIEW public.same_cell AS
 SELECT spots.id
   FROM public.spots
  WHERE (spots.cell OPERATOR(geo.=) 'u33d/18'::geo.zcell);


--
-- Name: viewport; Type: VIEW; Schema: public; Owner: -
--

CREATE VIEW public.viewport AS
 SELECT ranged.id
   FROM public.ranged
  WHERE (ranged.at OPERATOR(geo.<@) '(13.35,52.45,13.6,52.6)'::geo.zbox);


--
-- Name: hashed_0; Type: TABLE ATTACH; Schema: public; Owner: -
--

ALTER TABLE ONLY public.hashed ATTACH PARTITION public.hashed_0 FOR VALUES WITH (modulus 2, remainder 0);


--
-- Name: hashed_1; Type: TABLE ATTACH; Schema: public; Owner: -
--

ALTER TABLE ONLY public.hashed ATTACH PARTITION public.hashed_1 FOR VALUES WITH (modulus 2, remainder 1);


--
-- Name: ranged_0; Type: TABLE ATTACH; Schema: public; Owner: -
--

ALTER TABLE ONLY public.ranged ATTACH PARTITION public.ranged_0 FOR VALUES FROM (MINVALUE) TO ('(13.405,52.52)');


--
-- Name: ranged_1; Type: TABLE ATTACH; Schema: public; Owner: -
--

ALTER TABLE ONLY public.ranged ATTACH PARTITION public.ranged_1 DEFAULT;


--
-- Data for Name: answers; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.answers (view, ids) FROM stdin;
radius	{19,20,21}
nearest	{10,11,6,7,9}
viewport	{6,7,8,10,11,12,14,15,16}
polygon	{1,5,9,13,2,3,6,7,4,8,10,11,14}
planar	{6,7,10,11,14,15}
same_cell	{2,3,4,6,7,8,10,11,12,14,15,16}
crossing	{2,10}
\.


--
-- Data for Name: binary_copy; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.binary_copy (bytes) FROM stdin;
\\x5047434f50590aff0d0a000000000000000000000500000004000000010000000850c66a361a01fdf10000000850c640000000000a0000001050c6236300b77d9c50c6236300b77d9c000000120101402a3f35ba6e8dec404a0ccccccccccd000500000004000000020000000850c6c016b8ab5dd90000000850c6c00000000009000000103ebf7186bf7186bf94418f7c418f7c41000000260102000000024066600000000000c0310000000000004066a00000000000c030000000000000000500000004000000030000000850c6c0bc98a37dd10000000850c6c000000000090000001050c35fb8c35fb8c350c7be20c7be20c70000009e01030000000200000005402a000000000000404a000000000000402c000000000000404a000000000000402c000000000000404a800000000000402a000000000000404a800000000000402a000000000000404a00000000000000000004402ab33333333333404a39999999999a402ae66666666666404a39999999999a402acccccccccccd404a466666666666402ab33333333333404a39999999999a000500000004000000040000000850c6c29e388bdd730000000850c6c00000000009000000104000000000000000400679e00679e0060000005a010300000001000000050000000000000000000000000000000040000000000000004000000000000000400000000000000000000000000000000000000000000000400000000000000000000000000000000000000000000000000500000004000000050000000850c66b724a51bdb50000000850c640000000000a0000001050c35fb8c35fb8c350c3ff30c3ff30c30000003a01030000000100000003402a000000000000404a000000000000402c000000000000404a000000000000402a000000000000404a000000000000000500000004000000060000000850c6c152e8fb1d9d0000000850c6c00000000009000000104004db6804db68044004db6804db6804000000160102000000013ff00000000000004000000000000000000500000004000000070000000850c6c1f8c8f33d950000000850c6c00000000009ffffffff00000006010300000000000500000004000000080000000850c6c3da68db9d370000000850c6c0000000000900000010c0000000000000007fffffffffffffff0000002601040000000201a56e1fc2f8f35980000000000000004080e000000000004056800000000000000500000004000000090000000850c66f265b40fda10000000850c640000000000a00000010400000000000000040181818181818180000004e01050000000200000002000000000000000000000000000000003ff00000000000003ff00000000000000000000240000000000000004000000000000000400800000000000040080000000000000005000000040000000a0000000850c6c506f9ea5d890000000850c6c000000000090000001094054054054054056aaaaaaaaaaaaaaa0000009601060000000200000001000000044065400000000000c0340000000000004066800000000000c034000000000000406680000000000000000000000000004065400000000000c0340000000000000000000100000004c066800000000000c034000000000000c065400000000000c034000000000000c0668000000000000000000000000000c066800000000000c0340000000000000005000000040000000b0000000850c6c5acd9e27d810000000850c6c000000000090000001040019e78019e780140019e78019e78010000002101070000000202000000000700000001013ff00000000000003ff00000000000000005000000040000000c0000000850c6c78e79cadd230000000850c6c00000000009ffffffffffffffff0005000000040000000d0000000850c67a630e10bce40000000850c640000000000affffffffffffffff0005000000040000000e0000000850c6d043acba1ccc0000000850c6c00000000009ffffffffffffffff0005000000040000000f0000000850c6d0e98cb23cc40000000850c6c00000000009ffffffffffffffff000500000004000000100000000850c6d2cb2c9a9c660000000850c6c00000000009ffffffffffffffff00050000000400000011000000084000000000000000000000084000000000000010ffffffffffffffff0005000000040000001200000008bffffffffffffff900000008bfffc00000000002ffffffffffffffff00050000000400000013000000083eeaeaeaeaeaeaea000000083eeac00000000005ffffffffffffffff0005000000040000001400000008944040404040404000000008944040000000000effffffffffffffff00050000000400000015000000083eeaecf2f58b8d93000000083eeac00000000005ffffffffffffffff00050000000400000016000000085d55555555555555000000085d55400000000007ffffffffffffffff00050000000400000017000000088800000000000000000000088800000000000011ffffffffffffffff0005000000040000001800000008cd91ef1d46ad2ee800000008cd91c00000000009ffffffffffffffff000500000004000000190000000838dfd138e5fbad8f0000000838dfc00000000005ffffffffffffffff0005000000040000001affffffffffffffffffffffffffffffffffff
\.


--
-- Data for Name: hashed_0; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.hashed_0 (id, at, cell, box, shape) FROM stdin;
2	(13.3700001,52.4)	u33d/18	(179,-17,-179,-16)	{"type":"LineString","coordinates":[[179.0,-17.0],[181.0,-16.0]]}
3	(13.4400002,52.4)	u33d/18	(13,52,14,53)	{"type":"Polygon","coordinates":[[[13.0,52.0],[14.0,52.0],[14.0,53.0],[13.0,53.0],[13.0,52.0]],[[13.35,52.45],[13.45,52.45],[13.4,52.55],[13.35,52.45]]]}
5	(13.3,52.46123457)	u334/18	(13,52,14,52)	{"type":"Polygon","coordinates":[[[13.0,52.0],[14.0,52.0],[13.0,52.0]]]}
6	(13.3700001,52.46123457)	u33d/18	(1,2,1,2)	{"type":"LineString","coordinates":[[1.0,2.0]]}
8	(13.5100003,52.46123457)	u33d/18	(-180,0,180,90)	{"type":"MultiPoint","coordinates":[[1e-300,-0.0],[540.0,90.0]]}
12	(13.5100003,52.52246915)	u33d/18	\N	\N
14	(13.3700001,52.5837037)	u33d/18	\N	\N
16	(13.5100003,52.5837037)	u33d/18	\N	\N
17	(0,0)	s000/18	\N	\N
20	(-180,-16.5)	2j04/18	\N	\N
21	(179.9,-16.4)	rvpd/18	\N	\N
23	(-135,-90)	1000/18	\N	\N
26	\N	\N	\N	\N
\.


--
-- Data for Name: hashed_1; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.hashed_1 (id, at, cell, box, shape) FROM stdin;
1	(13.3,52.4)	u334/18	(13.1234568,52.1,13.1234568,52.1)	{"type":"Point","coordinates":[13.123456789012344,52.1]}
4	(13.5100003,52.4)	u33d/18	(0,0,2,2)	{"type":"Polygon","coordinates":[[[0.0,0.0],[2.0,2.0],[2.0,0.0],[0.0,2.0],[0.0,0.0]]]}
7	(13.4400002,52.46123457)	u33d/18	\N	{"type":"Polygon","coordinates":[]}
9	(13.3,52.52246915)	u334/18	(0,0,3,3)	{"type":"MultiLineString","coordinates":[[[0.0,0.0],[1.0,1.0]],[[2.0,2.0],[3.0,3.0]]]}
10	(13.3700001,52.52246915)	u33d/18	(-180,-20,180,0)	{"type":"MultiPolygon","coordinates":[[[[170.0,-20.0],[180.0,-20.0],[180.0,0.0],[170.0,-20.0]]],[[[-180.0,-20.0],[-170.0,-20.0],[-180.0,0.0],[-180.0,-20.0]]]]}
11	(13.4400002,52.52246915)	u33d/18	(1,1,1,1)	{"type":"GeometryCollection","geometries":[{"type":"LineString","coordinates":[]},{"type":"GeometryCollection","geometries":[{"type":"Point","coordinates":[1.0,1.0]}]}]}
13	(13.3,52.5837037)	u334/18	\N	\N
15	(13.4400002,52.5837037)	u33d/18	\N	\N
18	(-0.0000001,-0.0000001)	7zzw/18	\N	\N
19	(180,-16.5)	rvpd/18	\N	\N
22	(45,90)	vpbn/18	\N	\N
24	(-122.42,37.77)	9q8w/18	\N	\N
25	(151.2092955,-33.8688197)	r3gw/18	\N	\N
\.


--
-- Data for Name: ranged_0; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.ranged_0 (id, at) FROM stdin;
1	(13.3,52.4)
2	(13.3700001,52.4)
3	(13.4400002,52.4)
4	(13.5100003,52.4)
5	(13.3,52.46123457)
6	(13.3700001,52.46123457)
7	(13.4400002,52.46123457)
8	(13.5100003,52.46123457)
9	(13.3,52.52246915)
10	(13.3700001,52.52246915)
13	(13.3,52.5837037)
17	(0,0)
18	(-0.0000001,-0.0000001)
19	(180,-16.5)
20	(-180,-16.5)
21	(179.9,-16.4)
23	(-135,-90)
24	(-122.42,37.77)
25	(151.2092955,-33.8688197)
\.


--
-- Data for Name: ranged_1; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.ranged_1 (id, at) FROM stdin;
11	(13.4400002,52.52246915)
12	(13.5100003,52.52246915)
14	(13.3700001,52.5837037)
15	(13.4400002,52.5837037)
16	(13.5100003,52.5837037)
22	(45,90)
26	\N
\.


--
-- Data for Name: spots; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.spots (id, lon, lat, at) FROM stdin;
1	13.3	52.4	(13.3,52.4)
2	13.3700001	52.4	(13.3700001,52.4)
3	13.4400002	52.4	(13.4400002,52.4)
4	13.5100003	52.4	(13.5100003,52.4)
5	13.3	52.461234567891	(13.3,52.46123457)
6	13.3700001	52.461234567891	(13.3700001,52.46123457)
7	13.4400002	52.461234567891	(13.4400002,52.46123457)
8	13.5100003	52.461234567891	(13.5100003,52.46123457)
9	13.3	52.522469135782	(13.3,52.52246915)
10	13.3700001	52.522469135782	(13.3700001,52.52246915)
11	13.4400002	52.522469135782	(13.4400002,52.52246915)
12	13.5100003	52.522469135782	(13.5100003,52.52246915)
13	13.3	52.583703703673	(13.3,52.5837037)
14	13.3700001	52.583703703673	(13.3700001,52.5837037)
15	13.4400002	52.583703703673	(13.4400002,52.5837037)
16	13.5100003	52.583703703673	(13.5100003,52.5837037)
17	0	0	(0,0)
18	-1e-07	-1e-07	(-0.0000001,-0.0000001)
19	180	-16.5	(180,-16.5)
20	-180	-16.5	(-180,-16.5)
21	179.9	-16.4	(179.9,-16.4)
22	45	90	(45,90)
23	-135	-90	(-135,-90)
24	-122.42	37.77	(-122.42,37.77)
25	151.2092955	-33.8688197	(151.2092955,-33.8688197)
26	\N	\N	\N
\.


--
-- Data for Name: zones; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.zones (id, wkt, shape, box) FROM stdin;
1	POINT(13.123456789012345 52.1)	{"type":"Point","coordinates":[13.123456789012344,52.1]}	(13.1234568,52.1,13.1234568,52.1)
2	LINESTRING(179 -17,181 -16)	{"type":"LineString","coordinates":[[179.0,-17.0],[181.0,-16.0]]}	(179,-17,-179,-16)
3	POLYGON((13 52,14 52,14 53,13 53,13 52),(13.35 52.45,13.45 52.45,13.4 52.55,13.35 52.45))	{"type":"Polygon","coordinates":[[[13.0,52.0],[14.0,52.0],[14.0,53.0],[13.0,53.0],[13.0,52.0]],[[13.35,52.45],[13.45,52.45],[13.4,52.55],[13.35,52.45]]]}	(13,52,14,53)
4	POLYGON((0 0,2 2,2 0,0 2))	{"type":"Polygon","coordinates":[[[0.0,0.0],[2.0,2.0],[2.0,0.0],[0.0,2.0],[0.0,0.0]]]}	(0,0,2,2)
5	POLYGON((13 52,14 52))	{"type":"Polygon","coordinates":[[[13.0,52.0],[14.0,52.0],[13.0,52.0]]]}	(13,52,14,52)
6	LINESTRING(1 2)	{"type":"LineString","coordinates":[[1.0,2.0]]}	(1,2,1,2)
7	POLYGON EMPTY	{"type":"Polygon","coordinates":[]}	\N
8	MULTIPOINT(1e-300 -0,540 90)	{"type":"MultiPoint","coordinates":[[1e-300,-0.0],[540.0,90.0]]}	(-180,0,180,90)
9	MULTILINESTRING((0 0,1 1),(2 2,3 3))	{"type":"MultiLineString","coordinates":[[[0.0,0.0],[1.0,1.0]],[[2.0,2.0],[3.0,3.0]]]}	(0,0,3,3)
10	MULTIPOLYGON(((170 -20,180 -20,180 0,170 -20)),((-180 -20,-170 -20,-180 0,-180 -20)))	{"type":"MultiPolygon","coordinates":[[[[170.0,-20.0],[180.0,-20.0],[180.0,0.0],[170.0,-20.0]]],[[[-180.0,-20.0],[-170.0,-20.0],[-180.0,0.0],[-180.0,-20.0]]]]}	(-180,-20,180,0)
11	GEOMETRYCOLLECTION(LINESTRING EMPTY,GEOMETRYCOLLECTION(POINT(1 1)))	{"type":"GeometryCollection","geometries":[{"type":"LineString","coordinates":[]},{"type":"GeometryCollection","geometries":[{"type":"Point","coordinates":[1.0,1.0]}]}]}	(1,1,1,1)
\.


--
-- Name: ranged_at_idx; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX ranged_at_idx ON ONLY public.ranged USING btree (at);


--
-- Name: ranged_0_at_idx; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX ranged_0_at_idx ON public.ranged_0 USING btree (at);


--
-- Name: ranged_1_at_idx; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX ranged_1_at_idx ON public.ranged_1 USING btree (at);


--
-- Name: spots_at; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX spots_at ON public.spots USING btree (at);


--
-- Name: spots_cell; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX spots_cell ON public.spots USING hash (cell);


--
-- Name: spots_planar; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX spots_planar ON public.spots USING btree (geo.zkey_planar(point(lon, lat), '(180,90),(-180,-90)'::box));


--
-- Name: zones_box; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX zones_box ON public.zones USING btree (box);


--
-- Name: zones_shape; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX zones_shape ON public.zones USING gin (shape);


--
-- Name: ranged_0_at_idx; Type: INDEX ATTACH; Schema: public; Owner: -
--

ALTER INDEX public.ranged_at_idx ATTACH PARTITION public.ranged_0_at_idx;


--
-- Name: ranged_1_at_idx; Type: INDEX ATTACH; Schema: public; Owner: -
--

ALTER INDEX public.ranged_at_idx ATTACH PARTITION public.ranged_1_at_idx;


--
-- PostgreSQL database dump complete
--

