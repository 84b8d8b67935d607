/*
 * Stands in for extensions that keep a table's rows elsewhere, or store it in another way.
 *
 * The setting stand_in.mode chooses which:
 *
 *   paths   replaces each table's paths with a costly one of its own, as TimescaleDB does for a
 *           compressed chunk
 *   claim   attaches its own state to each table, as TimescaleDB does to every chunk
 *   table   gives each table other routines than the heap's, as Citus's columnar storage does
 *   index   gives each B-tree another routine to read it, as OrioleDB does
 */
#include "postgres.h"

#include "access/amapi.h"
#include "access/nbtree.h"
#include "access/relation.h"
#include "access/tableam.h"
#include "optimizer/pathnode.h"
#include "optimizer/paths.h"
#include "optimizer/plancat.h"
#include "utils/guc.h"
#include "utils/rel.h"

PG_MODULE_MAGIC;

static char *mode;
static set_rel_pathlist_hook_type earlier_paths;
static get_relation_info_hook_type earlier_info;

static void
replace_paths(PlannerInfo *root, RelOptInfo *rel, Index position, RangeTblEntry *entry)
{
	Path	   *own;

	if (earlier_paths)
		earlier_paths(root, rel, position, entry);
	if (strcmp(mode, "paths") != 0 || rel->indexlist == NIL)
		return;
	/* Like TimescaleDB, it builds on the best path that it is given. */
	own = (Path *) create_material_path(rel, linitial(rel->pathlist));
	own->startup_cost += 1e6;
	own->total_cost += 1e6;
	rel->pathlist = list_make1(own);
	rel->partial_pathlist = NIL;
}

static bool
read_entry(IndexScanDesc scan, ScanDirection direction)
{
	return btgettuple(scan, direction);
}

static void
change_storage(PlannerInfo *root, Oid oid, bool is_parent, RelOptInfo *rel)
{
	static TableAmRoutine routines;
	ListCell   *cell;

	if (earlier_info)
		earlier_info(root, oid, is_parent, rel);
	if (strcmp(mode, "claim") == 0)
		rel->fdw_private = &routines;
	foreach(cell, rel->indexlist)
	{
		Relation	table = relation_open(oid, NoLock);
		Relation	index = relation_open(((IndexOptInfo *) lfirst(cell))->indexoid, NoLock);

		if (strcmp(mode, "table") == 0)
		{
			routines = *GetHeapamTableAmRoutine();
			table->rd_tableam = &routines;
		}
		if (strcmp(mode, "index") == 0)
		{
			IndexAmRoutine *own = MemoryContextAlloc(index->rd_indexcxt, sizeof(*own));

			*own = *index->rd_indam;
			own->amgettuple = read_entry;
			index->rd_indam = own;
		}
		relation_close(index, NoLock);
		relation_close(table, NoLock);
	}
}

PGDLLEXPORT void _PG_init(void);

void
_PG_init(void)
{
	DefineCustomStringVariable("stand_in.mode", "What to stand in for.", NULL, &mode, "",
							   PGC_USERSET, 0, NULL, NULL, NULL);
	earlier_paths = set_rel_pathlist_hook;
	set_rel_pathlist_hook = replace_paths;
	earlier_info = get_relation_info_hook;
	get_relation_info_hook = change_storage;
}
